#include "coordinator/serve/periodic.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <thread>

#include "common/errors.h"
#include "common/text.h"
#include "coordinator/history/timestamps.h"
#include "coordinator/inputs/check_selection.h"
#include "coordinator/serve/options.h"
#include "coordinator/serve/run_inputs.h"

namespace muster {
namespace {

constexpr const char* kPairTurnKey = "serve.pair_turn";
constexpr const char* kLastPeriodicKey = "serve.last_periodic_run";
constexpr double kRetrySeconds = 20;
constexpr double kNoIdleNodeSeconds = 60;
constexpr size_t kSmallestBatch = 8;

template <typename Number>
Number recalled(HistoryPool& histories, const char* key) {
  std::string text;
  histories.use([&](History& history) { text = history.recall(key); });
  return parse_number<Number>(text).value_or(0);
}

bool any_is_overdue(const PeriodicPlan& plan, double every_s) {
  return std::ranges::any_of(plan.untested, [&](const v1::Untested& each) {
    return each.reason() == kLeftForLater &&
           (each.last_checked().empty() ||
            static_cast<double>(seconds_now() - unix_seconds(std::string(each.last_checked()))) >= every_s);
  });
}

void expect_schedulers_gpus(const Occupancy& occupancy, RunOrder& order) {
  for (const auto& node : order.nodes) {
    const auto counted = occupancy.gpus.find(node.name);
    if (counted == occupancy.gpus.end()) continue;
    auto& allocation = *order.inputs.add_allocations();
    allocation.set_node(node.name);
    allocation.set_expect_gpus(counted->second);
  }
}

}  // namespace

Periodic::Periodic(const Surroundings& around)
    : around_(around),
      scheduler_(scheduler_of(around.settings)),
      every_s_(around.settings.seconds("every").value_or(0)),
      look_every_s_(around.settings.seconds("fingerprint-every").value_or(600)) {
  periodic_inputs(around.settings);
  if (every_s_ > 0 && !around.roster.has_source())
    around.settings.refuse("every", "name the nodes with --hosts, --hostfile or --discover");
  schedule_.set_every_s(every_s_);
  schedule_.set_pair_turn(recalled<uint32_t>(around.histories, kPairTurnKey));
}

void Periodic::keep_running() {
  const auto start = Clock::now();
  const auto since_last = static_cast<double>(seconds_now() - recalled<int64_t>(around_.histories, kLastPeriodicKey));
  double check_at_s = every_s_ > 0 ? std::clamp(every_s_ - since_last, 0.0, every_s_) : HUGE_VAL;
  double look_at_s = look_every_s_;
  for (;;) {
    if (every_s_ > 0) {
      const int64_t next = seconds_now() + std::llround(std::max(0.0, check_at_s - seconds_since(start)));
      update([&](v1::Schedule& schedule) { schedule.set_next_run(timestamp_of(next)); });
    }
    if (!around_.stop.sleep(std::min(check_at_s, look_at_s) - seconds_since(start))) return;
    const bool checking = check_at_s <= look_at_s;
    double pause_s = checking ? std::min(every_s_, kRetrySeconds) : look_every_s_;
    try {
      if (checking) pause_s = check_idle_nodes();
      if (!checking) look_at_fingerprints();
    } catch (const std::exception& error) {
      report_trouble(error.what());
    }
    (checking ? check_at_s : look_at_s) = seconds_since(start) + pause_s;
  }
}

double Periodic::check_idle_nodes() {
  around_.roster.call_roll(Roster::Asking::kAll);
  const RosterNodes members = around_.roster.members();
  v1::StandingQuery query;
  for (const auto& member : members) query.add_nodes()->set_name(member.name);
  const v1::Standings standings = around_.runner.standings(query);
  const Occupancy occupancy = this->occupancy();
  const auto is_claimed = [&](const std::string& node) { return around_.right_of_way.is_claimed(node); };
  const PeriodicPlan plan = plan_periodic_run(members, standings, occupancy, is_claimed, most_nodes_);
  update([&](v1::Schedule& schedule) { *schedule.mutable_untested() = plan.untested; });
  if (plan.nodes.empty()) {
    report_trouble("no node is idle and has an agent that answers");
    return std::min(every_s_, kNoIdleNodeSeconds);
  }

  RunOrder order{.inputs = periodic_inputs(around_.settings), .nodes = plan.nodes};
  const uint32_t turn = schedule().pair_turn();
  order.inputs.set_pair_turn(turn);
  *order.inputs.mutable_untested() = plan.untested;
  expect_schedulers_gpus(occupancy, order);
  fit_to_cap(order.inputs, order.nodes.size(), around_.settings.has("timeout"));
  auto record = run_while_idle(order);
  most_nodes_ = record ? std::min(2 * most_nodes_, kMaxHosts) : std::max(kSmallestBatch, plan.nodes.size() / 2);
  if (!record) return std::min(every_s_, kRetrySeconds);
  update([&](v1::Schedule& schedule) { *schedule.mutable_untested() = record->inputs().untested(); });
  if (record->nodes().empty()) {
    report_trouble("other runs hold every idle node");
    return std::min(every_s_, kNoIdleNodeSeconds);
  }
  if (!around_.runner.store(*record)) {
    report_trouble(std::string(*record->notes().rbegin()));
    return every_s_;
  }
  around_.histories.use([&](History& history) {
    history.remember(kPairTurnKey, std::to_string(turn + 1));
    history.remember(kLatestPeriodicRunKey, std::string(record->inputs().run_id()));
    history.remember(kLastPeriodicKey, std::to_string(seconds_now()));
  });
  update([&](v1::Schedule& schedule) {
    schedule.set_pair_turn(turn + 1);
    schedule.set_runs_finished(schedule.runs_finished() + 1);
    schedule.clear_trouble();
  });
  // Read again, so that a node which has just failed is no partner.
  if (const auto recheck = plan_recheck(plan.nodes, around_.runner.standings(query), occupancy, order.inputs))
    recheck_drained_nodes(*recheck, occupancy);
  return any_is_overdue(plan, every_s_) ? 0 : every_s_;
}

void Periodic::recheck_drained_nodes(const Recheck& recheck, const Occupancy& occupancy) {
  RunOrder order{.inputs = periodic_inputs(around_.settings), .nodes = recheck.nodes};
  order.inputs.set_level(recheck.level);
  order.inputs.clear_soak_s();
  order.inputs.clear_checks();
  for (const auto& check : select_checks(recheck.checks, {}, recheck.level)) order.inputs.add_checks(check);
  expect_schedulers_gpus(occupancy, order);
  fit_to_cap(order.inputs, order.nodes.size(), false);
  if (auto record = run_while_idle(order); record && !record->nodes().empty()) around_.runner.store(*record);
}

// It loads nothing, so it may go to nodes that run jobs. Only what has changed is stored, which expires its verdicts.
void Periodic::look_at_fingerprints() {
  RunOrder order{.inputs = periodic_inputs(around_.settings), .nodes = around_.roster.members()};
  order.inputs.clear_checks();
  order.inputs.clear_soak_s();
  order.inputs.set_level(v1::QUICK);
  std::erase_if(order.nodes, [&](const RosterNode& member) {
    return !member.trouble.empty() || around_.right_of_way.is_claimed(member.name);
  });
  if (order.nodes.empty()) return;
  std::string why;
  v1::Record record = run_in_background(order, why);
  if (!why.empty()) return;
  std::set<std::string> changed;
  around_.histories.use([&](History& history) { changed = history.changed_nodes(record); });
  if (changed.empty()) return;
  keep_only_nodes(changed, record);
  around_.runner.store(record);
}

v1::Record Periodic::run_in_background(RunOrder order, std::string& why) {
  std::set<std::string> names;
  for (const auto& member : order.nodes) names.insert(member.name);
  around_.right_of_way.enter(std::move(names));
  order.background = true;
  order.interrupt = &around_.right_of_way.yielding();
  v1::Record record = around_.runner.run(order);
  why = around_.right_of_way.leave();
  if (was_interrupted(record) && why.empty()) why = "another run took one of its agents";
  return record;
}

std::string Periodic::why_no_longer_idle(const RosterNodes& nodes, const std::atomic<bool>& cancel) const {
  const Occupancy now = scheduler_(cancel);
  for (const auto& node : nodes) {
    if (const auto& why = now.why_taken(node.name); !why.empty()) return fmt::format("{}: {}", node.name, why);
  }
  return "";
}

// A job may start with no gate, so the scheduler is asked meanwhile, and once more before the rates are believed.
std::optional<v1::Record> Periodic::run_while_idle(const RunOrder& order) {
  StopSignal ended;
  const auto watch = [&] {
    for (double pause_s = 1; ended.sleep(pause_s);) {
      const auto asked = Clock::now();
      try {
        if (const auto why = why_no_longer_idle(order.nodes, ended.flag()); !why.empty())
          around_.right_of_way.yield(why);
      } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the last question decides
      }
      pause_s = std::max(2.0, 10 * seconds_since(asked));
    }
  };
  std::string why;
  v1::Record record;
  {
    update([&](v1::Schedule& schedule) { schedule.set_running_id(order.inputs.run_id()); });
    const std::jthread watcher(watch);
    const std::shared_ptr<void> at_end(nullptr, [&](void* /*nothing*/) {
      ended.raise();
      update([](v1::Schedule& schedule) { schedule.clear_running_id(); });
    });
    record = run_in_background(order, why);
  }
  if (why.empty()) why = why_no_longer_idle(order.nodes, around_.stop.flag());
  if (why.empty()) return record;
  const bool is_kept = !around_.stop.flag() && keep_only_wrong_values(record) && around_.runner.store(record);
  serve_log(fmt::format("run {} gave way, and is {}: {}", order.inputs.run_id(),
                        is_kept ? "stored for a wrong value" : "not stored", why));
  update([&](v1::Schedule& schedule) {
    schedule.set_trouble("the run gave way: " + why);
    schedule.set_runs_given_way(schedule.runs_given_way() + 1);
  });
  return std::nullopt;
}

void Periodic::report_trouble(const std::string& trouble) {
  const std::string line = printable(trouble);
  if (schedule().trouble() != line && !around_.stop.flag()) serve_log("no periodic run: " + line);
  update([&](v1::Schedule& schedule) { schedule.set_trouble(line); });
}

v1::Schedule Periodic::schedule() const {
  const std::lock_guard lock(mutex_);
  return schedule_;
}

void Periodic::update(const std::function<void(v1::Schedule&)>& change) {
  const std::lock_guard lock(mutex_);
  change(schedule_);
}

}  // namespace muster
