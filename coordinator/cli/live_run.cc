#include "coordinator/cli/live_run.h"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "common/files.h"
#include "coordinator/cli/process_setup.h"
#include "coordinator/cli/run_options.h"
#include "coordinator/cli/ssh_options.h"
#include "coordinator/run/nodes_in_use.h"

namespace muster {
namespace {

constexpr uint32_t kMostOwnAgents = 64;

void address_hosts(const Settings& settings, FleetOptions& options) {
  const auto hosts = hosts_of(settings);
  const auto exposed = std::find_if(hosts.begin(), hosts.end(), [](const Host& host) { return !host.is_loopback(); });
  options.tls = trust_of(settings, TlsRole::kCoordinator, exposed == hosts.end() ? nullptr : &*exposed);
  for (const auto& host : hosts)
    options.agents.push_back({host.label(), host.endpoint(), host.is_ip_address() || host.is_loopback()});
  allow_many_sockets();
}

}  // namespace

LiveRun::LiveRun(const Settings& settings, const Services& services, v1::Inputs inputs,
                 std::function<void(const v1::Record&)> round_ended, const LentAgents& lent) {
  *record_.mutable_inputs() = std::move(inputs);
  FleetOptions options{.wait_when_busy = settings.choice("busy", {"error", "wait", "skip"}) == "wait",
                       .interrupt = catch_interrupts()};
  if (!lent.agents.empty()) {
    borrow_agents(lent, services, options);
  } else if (wants_ssh(settings)) {
    ssh_ = start_ssh_agents(settings, record_.inputs(), options.interrupt, progress_);
    borrow_agents({.agents = ssh_->lend(), .start = options.start}, services, options);
  } else if (record_.inputs().local()) {
    start_own_agents(settings.count("local", 1, kMostOwnAgents).value_or(1), services, options);
  } else {
    address_hosts(settings, options);
  }

  RunObserver observer{.progress = [this](const auto&... state) { progress_.show(state...); }};
  if (round_ended) observer.round_ended = [this, notify = std::move(round_ended)] { notify(record_); };
  fleet_ = std::make_unique<AgentFleet>(options, record_, observer);
  sockets_.reset();  // they are connected, and a killed run should leave nothing behind
  engine_ = std::make_unique<Engine>(*fleet_, record_, std::move(observer));
  engine_->take_fingerprints(lent.jobs);
  leave_out_nodes_in_use(record_);
}

LiveRun::~LiveRun() {
  fleet_.reset();
  stop_own_agents();
}

void LiveRun::start_own_agents(unsigned count, const Services& services, FleetOptions& options) {
  sockets_.emplace();
  const std::string tree = std::filesystem::path(record_.inputs().job().root()).filename();
  const std::string host = tree.empty() ? read_value("/proc/sys/kernel/hostname") : tree;
  for (unsigned index = 0; index < count; ++index) {
    const std::string name = count == 1 && !host.empty() ? host : fmt::format("local{}", index);
    const std::string socket = fmt::format("unix:{}/{}", sockets_->path().string(), index);
    own_agents_.push_back(services.start_agent(socket, name));
    options.agents.push_back({.label = name, .endpoint = socket});
  }
}

void LiveRun::borrow_agents(const LentAgents& lent, const Services& services, FleetOptions& options) {
  sockets_.emplace();
  options.start = lent.start;
  v1::LineMessage begin;
  begin.mutable_begin()->set_timeout_s(record_.inputs().timeout_s());
  for (const auto& agent : lent.agents) {
    const auto socket = sockets_->path() / std::to_string(options.agents.size());
    const std::string endpoint = "unix:" + socket.string();
    if (agent.line != nullptr) {
      agent.line->offer_session_at(socket);
      agent.line->send(begin);
    } else if (!agent.node.has_absence()) {
      own_agents_.push_back(services.start_agent(endpoint, agent.node.name()));
    }
    options.agents.push_back({.label = agent.node.name(), .endpoint = endpoint, .known = agent.node});
  }
}

// All at once, since each waits for its workers.
void LiveRun::stop_own_agents() {
  std::vector<std::jthread> stopping;
  for (auto& agent : own_agents_) stopping.emplace_back([&agent] { agent.reset(); });
}

v1::Record LiveRun::finish() {
  progress_.clear();
  engine_.reset();
  fleet_.reset();
  return std::move(record_);
}

}  // namespace muster
