#include "coordinator/serve/station.h"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "common/errors.h"
#include "common/text.h"
#include "coordinator/cli/run_options.h"
#include "coordinator/serve/options.h"
#include "coordinator/serve/periodic.h"
#include "coordinator/serve/run_inputs.h"

namespace muster {
namespace {

double claim_seconds(const ServeOptions& options) {
  constexpr double kLongestClaim = 60;
  return options.every_s > 0 ? std::clamp(options.every_s, 2.0, kLongestClaim) : kLongestClaim;
}

std::vector<std::string> member_names(const RosterNodes& members) {
  std::vector<std::string> names;
  names.reserve(members.size());
  for (const auto& member : members) names.push_back(member.name);
  return names;
}

}  // namespace

struct Station::Parts {
  explicit Parts(Settings given) : settings(std::move(given)) {}

  // It keeps the nodes that it had, and says so once.
  void call_roll(Roster::Asking asking) {
    std::string trouble;
    try {
      roster.call_roll(asking);
    } catch (const std::exception& error) {
      trouble = error.what();
    }
    const std::lock_guard lock(mutex);
    if (std::exchange(roll_trouble, trouble) != trouble && !trouble.empty() && !stop.flag())
      serve_log("cannot list the nodes: " + trouble);
  }

  // A job's traffic would make its nodes look slow, and gates drain on what is stored.
  void keep_to_idle_nodes(RunOrder& order) {
    const Occupancy occupancy = periodic.occupancy();
    for (const auto& node : order.nodes) {
      if (occupancy.why_taken(node.name).empty()) continue;
      auto& untested = *order.inputs.add_untested();
      untested.set_node(node.name);
      untested.set_reason(occupancy.why_taken(node.name));
    }
    std::erase_if(order.nodes, [&](const RosterNode& node) { return !occupancy.why_taken(node.name).empty(); });
    if (order.nodes.empty()) throw std::runtime_error("no node is idle");
    runner.date(*order.inputs.mutable_untested());
  }

  const Settings settings;
  const ServeOptions options{settings};
  StopSignal stop;
  Roster roster{settings, options.tls, stop.flag()};
  HistoryPool histories{options.history};
  Runner runner{options.tls, options.max_age_s, roster, histories};
  RightOfWay right_of_way{claim_seconds(options)};
  Periodic periodic{{settings, roster, runner, histories, right_of_way, stop}};

  std::mutex mutex;
  std::string roll_trouble;
  std::vector<std::jthread> threads;
};

Station::Station(const Settings& settings) : parts_(std::make_unique<Parts>(settings)) {}

Station::~Station() { stop(); }

const Settings& Station::settings() const { return parts_->settings; }

const ServeOptions& Station::options() const { return parts_->options; }

void Station::use_history(const std::function<void(History&)>& use) { parts_->histories.use(use); }

v1::Record Station::run(const v1::RunRequest& request, const Follower& follower) {
  const auto start = Clock::now();
  RunOrder order{.inputs = requested_inputs(settings(), request), .wait_when_busy = request.wait_when_busy()};
  const std::vector<std::string> lists(request.nodes().begin(), request.nodes().end());
  const auto chosen = [&] { return lists.empty() ? parts_->roster.members() : parts_->roster.find(lists); };
  parts_->right_of_way.claim(member_names(chosen()));
  parts_->call_roll(Roster::Asking::kNewcomers);
  order.nodes = chosen();
  if (order.nodes.empty()) throw InputError("the server knows no nodes, so name some");
  if (lists.empty() && order.inputs.skip_busy()) parts_->keep_to_idle_nodes(order);
  fit_to_cap(order.inputs, order.nodes.size(), request.inputs().timeout_s() > 0);

  std::atomic<bool> interrupt = false;
  order.start = start;
  order.interrupt = &interrupt;
  order.observer.progress = [&](const std::string& step, size_t ended, size_t tasks, double elapsed_s) {
    v1::Progress progress;
    progress.set_step(step);
    progress.set_ended(ended);
    progress.set_tasks(tasks);
    progress.set_elapsed_s(elapsed_s);
    if (parts_->stop.flag() || (follower && !follower(progress))) interrupt = true;
  };
  v1::Record record = parts_->runner.run(order);
  if (was_interrupted(record)) {
    serve_log(fmt::format("run {} was interrupted, and is not stored", order.inputs.run_id()));
    throw std::runtime_error(parts_->stop.flag() ? "the server is stopping" : "the run was interrupted");
  }
  parts_->runner.store(record);
  return record;
}

v1::Standings Station::standings(v1::StandingQuery query) {
  if (query.has_rails() && query.rails().names().empty())
    read_rails(parts_->settings, *query.mutable_rails()->mutable_names());
  return parts_->runner.standings(std::move(query));
}

bool Station::give_way(const std::vector<std::string>& nodes) {
  // A claim is kept for a while, so only the server's own nodes get one.
  std::vector<std::string> names = member_names(parts_->roster.members());
  auto asked = expand_host_names(join(nodes, ","));
  std::ranges::sort(asked);
  std::erase_if(names, [&](const std::string& name) { return !std::ranges::binary_search(asked, name); });
  return parts_->right_of_way.claim(names);
}

v1::Schedule Station::schedule() {
  v1::Schedule schedule = parts_->periodic.schedule();
  parts_->runner.date(*schedule.mutable_untested());
  return schedule;
}

std::vector<std::string> Station::silent_nodes() const {
  RosterNodes members = parts_->roster.members();
  std::erase_if(members, [](const RosterNode& member) { return member.trouble.empty(); });
  return member_names(members);
}

void Station::start() {
  // Not before, since a second server that finds its port taken must leave the first one's file alone.
  use_history([&](History& history) { history.set_retention(options().retention); });
  if (!parts_->roster.has_source()) return;
  parts_->threads.emplace_back([this] { parts_->periodic.keep_running(); });
  parts_->threads.emplace_back([this] {
    for (bool first = true; parts_->stop.sleep(first ? 0 : options().roll_call_s); first = false)
      parts_->call_roll(Roster::Asking::kAll);
  });
}

void Station::stop() {
  parts_->stop.raise();
  parts_->right_of_way.close();
  parts_->threads.clear();
}

}  // namespace muster
