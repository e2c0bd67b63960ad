#include <map>
#include <set>

#include "tests/sim/cases/said.h"
#include "tests/sim/model/faults.h"

namespace muster {
namespace {

using NodePair = std::set<std::string>;

// By check and rail.
void add_measured_pairs(const v1::Record& record, std::map<std::string, std::set<NodePair>>& met) {
  std::map<std::tuple<std::string, unsigned, std::string>, NodePair> groups;
  for (const auto& trial : record.evidence().trials()) {
    const auto& task = trial.task();
    const std::string group(task.group().name());
    if (trial.outcome().has_result() && group.find('#') != std::string::npos)
      groups[{std::string(task.check()), task.round(), group}].emplace(task.node());
  }
  for (const auto& [key, pair] : groups) {
    const auto& [check, round, group] = key;
    met[check + " " + group.substr(0, group.find('#'))].insert(pair);
  }
}

TEST(PeriodicRuns, AsManyRunsAsNodesMeasureEveryPairOnEveryRail) {
  for (const unsigned nodes : {2, 3, 4, 7, 10, 17, 22}) {
    std::map<std::string, std::set<NodePair>> met;
    const unsigned first_turn = 1000 * nodes + 3;
    const unsigned gpus = nodes == 10 ? 1 : 0;
    for (unsigned turn = first_turn; turn < first_turn + nodes - 1 + nodes % 2; ++turn) {
      World world({.nodes = nodes, .gpus = gpus, .infiniband = gpus > 0, .leaf_size = nodes % 3 * 4, .seed = turn});
      world.pair_turn = turn;
      if (nodes == 17) world.slow_port(5, 0.6);
      add_measured_pairs(simulate(world, {"net", "nccl.rails"}).record, met);
    }
    EXPECT_GE(met.size(), gpus > 0 ? 3 : 1);
    for (const auto& [rail, pairs] : met) EXPECT_EQ(pairs.size(), nodes * (nodes - 1) / 2) << nodes << ", " << rail;
  }
}

TEST(PeriodicRuns, OneTurnFindsASlowPathThatNoOtherRunMeasures) {
  constexpr unsigned kNodes = 24;
  std::set<std::vector<std::string>> outcomes;
  for (unsigned turn = 0; turn < kNodes; ++turn) {
    auto world = calm({.nodes = kNodes});
    world.rails[0].paths[{2, 7}] = 0.5;
    if (turn > 0) world.pair_turn = turn;
    const auto lines = finding_lines(simulate(world, {"net.bandwidth"}).record);
    EXPECT_TRUE(turn > 0 || lines.empty());
    outcomes.insert(lines);
  }
  EXPECT_THAT(outcomes, ElementsAre(IsEmpty(), ElementsAre("FAIL net.slow_path - FIX")));
}

// In modelled time, from the start of each pair's task to its end.
size_t most_pairs_at_once(const v1::Record& record, const std::string& check) {
  constexpr double kRounding = 1e-6;
  std::multimap<double, int> steps;
  for (const auto& trial : record.evidence().trials()) {
    if (trial.task().check() != check || trial.task().group().rank() != 0) continue;
    steps.emplace(trial.ended_s() - trial.outcome().seconds() + kRounding, 1);
    steps.emplace(trial.ended_s(), -1);
  }
  int now = 0;
  int most = 0;
  for (const auto& [time, step] : steps) most = std::max(most, now += step);
  return most;
}

TEST(PeriodicRuns, TheCapHoldsForTcpVerbsAndNccl) {
  for (const unsigned cap : {0, 1, 3}) {
    auto world = calm({.nodes = 14, .rails = 2, .gpus = 2, .infiniband = true});
    world.pair_turn = 5;
    world.most_pairs = cap;
    const auto record = simulate(world, {"net", "nccl.rails"}).record;
    EXPECT_EQ(record.verdict(), v1::READY);
    for (const char* check : {"net.bandwidth", "net.verbs", "nccl.rails"}) {
      if (cap > 0) {
        EXPECT_EQ(most_pairs_at_once(record, check), cap) << check;
      } else {
        EXPECT_GE(most_pairs_at_once(record, check), 7) << check;
      }
    }
  }
}

TEST(PeriodicRuns, TurnsAndCapsNameTheSameCulpritsAndDrainNoHealthyNode) {
  for (const auto& kind : fault_kinds()) {
    for (const unsigned cap : {0, 1, 4}) {
      if (kind == "gpu") continue;
      World world({.nodes = 48, .rails = 2, .leaf_size = 16, .topology = has_topology(kind, cap), .seed = 7 + cap});
      world.pair_turn = 11 * cap;
      world.most_pairs = cap;
      Truth truth = seed_fault(world, kind);
      // A few pairs do not fill an uplink, so of several faults that one goes unseen.
      if (cap > 0) truth.parts.clear();
      const auto record = simulate(world, {"net"}).record;
      const Score scored = score(truth, record);
      const bool can_be_seen = cap == 0 || (kind != "uplink" && kind != "cut");
      EXPECT_TRUE(!scored.drained_healthy && (scored.exact || !can_be_seen))
          << kind << ", cap " << cap << ": " << testing::PrintToString(finding_lines(record));
    }
  }
}

}  // namespace
}  // namespace muster
