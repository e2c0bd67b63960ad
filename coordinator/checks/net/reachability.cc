// net.reachability: every node connects to every other, on each rail.
#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "common/numbers.h"
#include "common/text.h"
#include "coordinator/checks/check.h"
#include "coordinator/checks/net/blockage.h"
#include "coordinator/checks/net/rail_faults.h"
#include "coordinator/checks/net/rails.h"
#include "coordinator/checks/net/reach_evidence.h"
#include "coordinator/checks/net/starvation.h"

namespace muster {
namespace {

constexpr size_t kAllPairsReached = 256;
// Past that, groups of at least this size are drawn anew in each run.
constexpr size_t kSampledGroup = 16;
constexpr unsigned kReachAttempts = 3;
constexpr uint32_t kPatienceMs = 300;

// A group ends when one of its tasks fails, so the others try again without that one.
bool wants_probe(const ReachEvidence& evidence, const v1::Node& node) {
  const auto* trial = evidence.trial(node);
  return trial == nullptr || trial->outcome().failure().kind() == v1::Failure::PEER_FAILED ||
         (evidence.any_starved() && evidence.result(node) != nullptr);
}

Tasks reach_tasks(const RunView& run, const std::vector<Rail>& rails, const ReachEvidence& evidence, unsigned round) {
  std::unordered_map<const v1::Node*, v1::ReachTask> specs;
  for (const auto& rail : rails) {
    for (const auto& end : rail.ends) {
      if (!end.interface->up()) continue;
      auto& address = *specs[end.node].add_rails();
      address.set_rail(rail.name);
      address.set_address(end.address);
    }
  }
  const unsigned patience_factor = evidence.any_starved() ? 3 * round : 1;
  const std::chrono::seconds deadline(10 + 6 * rails.size() * patience_factor);
  Tasks tasks;
  for (const auto* node : run.live_nodes()) {
    const auto spec = specs.find(node);
    if (spec == specs.end() || !wants_probe(evidence, *node)) continue;
    spec->second.set_patience_ms(kPatienceMs * patience_factor);
    tasks.push_back(make_task(node->name(), spec->second, deadline));
  }
  return tasks;
}

Tasks next_reach(const RunView& run, unsigned round) {
  const auto was_cut_short = [](const v1::Trial* trial) { return trial->outcome().has_failure(); };
  if (round >= kReachAttempts) return {};
  const ReachEvidence evidence(run);
  if (round > 0 && !evidence.any_starved() && std::ranges::none_of(run.trials(kReachabilityCheck), was_cut_short)) {
    return {};
  }
  Tasks tasks = reach_tasks(run, ip_rails(run), evidence, round);
  if (tasks.size() < 2) return {};
  const size_t groups = tasks.size() <= kAllPairsReached ? 1 : tasks.size() / kSampledGroup;
  uint64_t seed = seed_for(run, kReachabilityCheck, round);
  for (size_t last = tasks.size(); groups > 1 && last > 1; --last) {
    seed = scramble(seed);
    tasks[last - 1].Swap(&tasks[seed % last]);
  }
  for (size_t index = 0; index < tasks.size(); ++index) {
    auto& group = *tasks[index].mutable_group();
    group.set_name(fmt::format("peers-{}", index % groups));
    group.set_rank(index / groups);
    group.set_size((tasks.size() - index % groups + groups - 1) / groups);
  }
  return tasks;
}

Finding unreachable_node(const Rail& rail, const BlockedNode& blocked) {
  const auto& end = rail.ends[blocked.end];
  const std::string& port = end.interface->name();
  const bool both = blocked.inbound && blocked.outbound;
  const char* const one_way = blocked.inbound ? "accepts no connection from" : "cannot connect to";
  return {
      .id = "net.unreachable",
      .severity = severity_on(rail),
      .nodes = {end.node->name()},
      .part = end.part(),
      .summary = fmt::format("{} {} the other nodes", port, both ? "is cut off from" : one_way),
      .evidence = fmt::format("TCP on {} failed with all {} tried, which reach each other: {}", end.address,
                              count_of(blocked.paths.size(), "peer"), blocked.paths.front().detail->reason()),
      .fix = both ? fmt::format("check the cable, switch port, VLAN, routes and firewall of {}", port)
                  : "allow TCP between the job's nodes in this node's firewall, on all ports: ranks choose theirs at "
                    "random"};
}

Finding blocked_paths(const Rail& rail, const Blockage& blockage) {
  const auto sides = sides_of(rail, blockage);
  const auto& example = blockage.paths.front();
  return {.id = "net.blocked_path",
          .severity = severity_on(rail),
          .summary = fmt::format("{} is blocked {}", rail.name, sides.between),
          .evidence = fmt::format("{} failed, such as {} to {}: {}", count_of(blockage.paths.size(), "TCP connection"),
                                  rail.ends[example.from].node->name(), rail.ends[example.to].node->name(),
                                  example.detail->reason()),
          .fix = "check the firewalls, routes and switches between these nodes; the job needs TCP on all ports",
          .in_doubt = sides.to_leave_out};
}

void assess_rail_reach(const Rail& rail, const ReachEvidence& evidence, Assessment& out) {
  auto& result = add_rail_result(rail, evidence, out);
  double tried = 0;
  double failed = 0;
  for (const auto& end : rail.ends) {
    const auto* reach = evidence.on_rail(*end.node, rail);
    if (reach == nullptr) continue;
    tried += reach->peers();
    failed += static_cast<double>(std::ranges::count(reach->blocked(), false, &v1::BlockedPeer::connected));
  }
  if (tried > 0) result.measure("connections", tried - failed, "").set_expected(tried);
  if (rail.ends.size() > kAllPairsReached) result.note("a sample of the pairs, which differs from run to run");
  if (rail.loopback) result.note("the agents share one network stack, so no link was tested");

  find_rail_faults(rail, result);
  const auto blockage = find_blockage(rail, evidence, Obstacle::kNoConnection);
  for (const auto& blocked : blockage.nodes) result.find(unreachable_node(rail, blocked));
  if (!blockage.paths.empty()) result.find(blocked_paths(rail, blockage));
}

void assess_reach(const RunView& run, Assessment& out) {
  const auto rails = ip_rails(run);
  assess_rail_settings(run, rails, out);
  if (skip_without_rails(run, rails, out)) return;
  const ReachEvidence evidence(run);
  for (const auto& rail : rails) assess_rail_reach(rail, evidence, out);
  for (const auto* node : run.nodes()) {
    const auto* trial = evidence.trial(*node);
    if (trial != nullptr && evidence.result(*node) == nullptr) out.add({node->name()}).task_failed(*trial);
    if (!evidence.starved(*node)) continue;
    const std::string pause = rounded(evidence.result(*node)->longest_pause_s());
    out.add({node->name()})
        .find(starved_finding(node->name(), fmt::format("its worker did not run for {} s while probes failed", pause)));
  }
}

const CheckRegistration kReachabilityRegistration(
    {.id = "net.reachability",
     .purpose = "the nodes connect to each other, both ways, on each rail",
     .stage = Stage::kReachability,
     .next = next_reach,
     .assess = assess_reach});

}  // namespace
}  // namespace muster
