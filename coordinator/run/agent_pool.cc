#include "coordinator/run/agent_pool.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "common/files.h"
#include "common/text.h"

namespace muster {
namespace {

using namespace std::chrono_literals;

// A large run takes longer, so at a fixed period its heartbeats would grow with the square of its size.
std::chrono::seconds heartbeat_period(size_t agents) {
  constexpr size_t kBeatsPerSecond = 200;
  return std::chrono::seconds(std::clamp<size_t>(agents / kBeatsPerSecond, 1, 10));
}

}  // namespace

v1::Absence make_absence(v1::Absence::Kind kind, std::string detail) {
  v1::Absence absence;
  absence.set_kind(kind);
  absence.set_detail(std::move(detail));
  return absence;
}

AgentPool::AgentPool(const std::vector<std::string>& endpoints, const std::optional<TlsFiles>& tls, std::string run_id,
                     Hold hold)
    : dialer_(tls),
      run_id_(std::move(run_id)),
      hold_(hold),
      holder_(fmt::format("process {} on {}", ::getpid(), read_value("/proc/sys/kernel/hostname"))),
      seats_(endpoints.size()) {
  for (size_t seat = 0; seat < endpoints.size(); ++seat) seats_[seat].endpoint = endpoints[seat];
  heart_ = std::thread([this] { beat(); });
}

AgentPool::~AgentPool() {
  {
    const std::lock_guard lock(links_mutex_);
    closing_ = true;
  }
  closing_changed_.notify_all();
  heart_.join();
}

void AgentPool::beat() {
  v1::Command heartbeat;
  heartbeat.mutable_heartbeat();
  std::unique_lock lock(links_mutex_);
  while (!closing_changed_.wait_for(lock, heartbeat_period(seats_.size()), [&] { return closing_; })) {
    for (const auto& seat : seats_) {
      if (seat.link) seat.link->send(heartbeat);
    }
  }
}

std::optional<size_t> AgentPool::seat_holding(const std::string& session) const {
  if (!session.starts_with(run_id_ + "/")) return std::nullopt;
  const auto found = seat_of_link_.find(parse_number<uint64_t>(session.substr(run_id_.size() + 1)).value_or(0));
  return found == seat_of_link_.end() ? std::nullopt : std::optional(found->second);
}

void AgentPool::dial(size_t seat) {
  hang_up(seat);
  auto& agent = seats_[seat];
  agent.link_id = ++links_made_;
  seat_of_link_[agent.link_id] = seat;
  v1::Command command;
  command.mutable_open()->set_run_id(fmt::format("{}/{}", run_id_, agent.link_id));
  command.mutable_open()->set_holder(holder_);
  command.mutable_open()->set_lease_ms((8s + 2 * heartbeat_period(seats_.size())) / 1ms);
  command.mutable_open()->set_background(hold_ == Hold::kBackground);
  command.mutable_open()->set_peek(hold_ == Hold::kPeek);
  auto link = std::make_unique<AgentLink>(dialer_, agent.endpoint, agent.link_id, mailbox_);
  link->send(command);
  const std::lock_guard lock(links_mutex_);
  agent.link = std::move(link);
}

void AgentPool::hang_up(size_t seat, std::optional<v1::Absence> absence) {
  auto& agent = seats_[seat];
  seat_of_link_.erase(agent.link_id);
  agent.leased = false;
  agent.absence = std::move(absence);
  const std::lock_guard lock(links_mutex_);
  agent.link.reset();
}

void AgentPool::send(size_t seat, const v1::Command& command) {
  if (seats_[seat].leased) seats_[seat].link->send(command);
}

void AgentPool::poll(const Listener& listener) {
  for (const auto& letter : mailbox_->collect(std::chrono::milliseconds(20))) {
    if (const auto found = seat_of_link_.find(letter.link); found != seat_of_link_.end())
      read(found->second, letter, listener);
  }
  drop_silent_agents(listener);
}

void AgentPool::read(size_t seat, const Letter& letter, const Listener& listener) {
  auto& agent = seats_[seat];
  agent.last_heard = Clock::now();
  if (letter.end) {
    const bool was_leased = agent.leased;
    if (hold_ == Hold::kBackground && letter.cancelled) displaced_ = true;
    hang_up(seat, was_leased ? make_absence(v1::Absence::LOST, letter.end->detail()) : *letter.end);
    if (was_leased && listener.lost) listener.lost(seat);
  } else if (letter.event.has_opened()) {
    agent.leased = true;
    agent.name = printable(letter.event.opened().name());
    agent.boot_id = printable(letter.event.opened().boot_id());
    agent.reached_at = letter.peer;
  } else if (letter.event.has_busy()) {
    agent.holding_session = letter.event.busy().run_id();
    hang_up(seat,
            make_absence(v1::Absence::BUSY, "it is leased to a run of " + printable(letter.event.busy().holder())));
  } else if (listener.event && !letter.event.has_heartbeat()) {
    listener.event(seat, letter.event);
  }
}

void AgentPool::drop_silent_agents(const Listener& listener) {
  const auto now = Clock::now();
  const auto pause = now - last_roll_call_;
  if (pause < 250ms) return;
  const auto longest_silence = 5s + heartbeat_period(seats_.size());
  last_roll_call_ = now;
  for (size_t seat = 0; seat < seats_.size(); ++seat) {
    auto& agent = seats_[seat];
    if (pause > 2s) agent.last_heard = now;  // it was this process that stood still
    if (!agent.leased || now - agent.last_heard < longest_silence) continue;
    hang_up(seat,
            make_absence(v1::Absence::LOST, fmt::format("it answered no heartbeat for {} s", longest_silence.count())));
    if (listener.lost) listener.lost(seat);
  }
}

}  // namespace muster
