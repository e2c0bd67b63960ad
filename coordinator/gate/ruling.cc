#include "coordinator/gate/ruling.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/text.h"
#include "coordinator/run/last_moment.h"

namespace muster {
namespace {

// Once the run's time is over, every task fails through no fault of its node's.
bool is_nodes_own_error(const v1::Finding& finding, bool time_was_over) {
  if (finding.id() == "agent.busy" || finding.id() == "muster.starved") return false;
  return finding.id().starts_with("agent.") || !time_was_over;
}

}  // namespace

NodeFaults stored_faults(const v1::NodeStanding& standing, const std::vector<std::string>& checks) {
  NodeFaults faults;
  for (const auto& verdict : standing.verdicts()) {
    if (!verdict.expired().empty() || (!checks.empty() && std::ranges::count(checks, verdict.check()) == 0)) continue;
    for (const auto& finding : verdict.findings()) {
      if (finding.severity() == v1::FAIL) faults.push_back({finding, verdict.level()});
    }
  }
  put_gravest_first(faults);
  return faults;
}

bool had_gpus(const v1::NodeStanding& standing, unsigned count) {
  return count == 0 || std::ranges::any_of(standing.verdicts(), [&](const v1::StoredVerdict& verdict) {
           return verdict.expired().empty() && verdict.component() == fmt::format("GPU {}", count - 1);
         });
}

Ruling ruling_of(const v1::Standings& standings, const std::vector<std::string>& heeded_checks) {
  Ruling ruling{.verdict = v1::READY, .summary = count_of(standings.nodes_size(), "node") + " passed (stored)"};
  for (const auto& standing : standings.nodes()) {
    const NodeFaults faults = stored_faults(standing);
    if (auto draining = those_that_drain(stored_faults(standing, heeded_checks)); !draining.empty()) {
      ruling.culprits[standing.node()] = std::move(draining);
    } else if (standing.verdict() != v1::READY && ruling.verdict == v1::READY) {
      ruling.verdict = v1::INCONCLUSIVE;
      ruling.summary = fmt::format("{} has no stored pass: {}", standing.node(),
                                   faults.empty() ? standing.reason() : faults.front().finding.summary());
    }
  }
  if (ruling.culprits.empty()) return ruling;
  ruling.verdict = v1::NOT_READY;
  ruling.summary = count_of(ruling.culprits.size(), "node") + " failed (stored)";
  return ruling;
}

Ruling ruling_of(const v1::Record& record) {
  const bool time_was_over = record.evidence().seconds() >= last_moment_for_tasks(record);
  Ruling ruling{.verdict = record.verdict(),
                .summary = fmt::format("{} (run {}, {:.1f} s)", record.summary(), record.inputs().run_id(),
                                       record.evidence().seconds()),
                .nothing_to_check = record.verdict() == v1::INCONCLUSIVE};
  for (const auto& finding : record.findings()) {
    const bool is_error = finding.severity() == v1::ERROR;
    if (is_error) ruling.nothing_to_check = false;
    for (const auto& node : finding.nodes()) {
      const NodeFault fault{finding, record.inputs().level()};
      if (finding.action() == v1::DRAIN) ruling.culprits[node].push_back(fault);
      if (is_error && is_nodes_own_error(finding, time_was_over)) ruling.unchecked[node].push_back(fault);
    }
  }
  for (auto& [node, faults] : ruling.culprits) put_gravest_first(faults);
  if (record.verdict() != v1::READY && ruling.culprits.empty() && !record.findings().empty()) {
    const auto& gravest = record.findings(0);
    ruling.summary += fmt::format(": {}{} [{}]", gravest.nodes().empty() ? "" : gravest.nodes(0) + ": ",
                                  gravest.summary(), gravest.id());
  }
  return ruling;
}

v1::Allocation allocate(const SlurmNode& node, const std::optional<GpuShare>& share, bool has_other_jobs) {
  v1::Allocation allocation;
  allocation.set_node(node.name);
  if (node.gpus) allocation.set_expect_gpus(*node.gpus);
  allocation.set_shared(has_other_jobs || !share || share->count < node.gpus.value_or(0));
  // Slurm's indices count only the GPUs that it was told of, so they are relied on only where they must be.
  if (share && allocation.shared()) allocation.mutable_devices()->Add(share->indices.begin(), share->indices.end());
  return allocation;
}

}  // namespace muster
