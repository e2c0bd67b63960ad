// HealthCheckProgram: drains on stored verdicts, and brings back what Muster drained.
#include <fmt/core.h>

#include <algorithm>

#include "coordinator/gate/drains.h"
#include "coordinator/gate/inquiry.h"
#include "coordinator/gate/return_rules.h"

namespace muster {
namespace {

std::optional<DrainReason> musters_reason(const SlurmNode& node) {
  return node.state.contains("DRAIN") ? read_drain_reason(node.name, node.reason) : std::nullopt;
}

// A chance pass would erase one before its node is drained.
void leave_out_wrong_values(const Gate& gate, std::vector<SlurmNode>& nodes) {
  const Ruling stored = ruling_of(gate.source.standings(standing_query(gate, nodes)), gate.options.heeded_checks);
  std::erase_if(nodes, [&](const SlurmNode& node) {
    const auto faults = stored.culprits.find(node.name);
    return faults != stored.culprits.end() && is_wrong_value(faults->second.front().finding.id());
  });
}

// With no server, nobody else checks idle nodes.
void check_idle_nodes(const Gate& gate) {
  const HeldLock hold = gate.source.hold_jobs_back();
  if (!hold) return;
  auto nodes = gate.slurm.nodes(gate.options.nodes);
  std::erase_if(nodes, [](const SlurmNode& node) {
    const auto reason = node.only_drained() ? musters_reason(node) : std::nullopt;
    return !node.runs_no_job() || (node.out_of_service() && (!reason || is_wrong_value(reason->finding_id)));
  });
  if (!nodes.empty()) leave_out_wrong_values(gate, nodes);
  if (nodes.empty()) return;
  const auto allocations = whole_nodes(nodes);
  if (std::ranges::any_of(nodes, &SlurmNode::out_of_service) ||
      stored_ruling(gate, nodes, allocations).verdict == v1::INCONCLUSIVE)
    say_ruling(gate, fresh_ruling(gate, nodes, allocations));
}

// Slurm cannot change a node on condition, so the look comes as late as it can.
bool is_as_it_was(const Gate& gate, const SlurmNode& node) {
  const SlurmNode now = gate.slurm.nodes({node.name}).front();
  return now.reason == node.reason && now.only_drained();
}

void reconsider_drain(const Gate& gate, const SlurmNode& node, const DrainReason& reason,
                      const v1::NodeStanding& standing) {
  v1::HistoryQuery query;
  query.add_nodes(node.name);
  query.set_since(node.reason_given);
  const auto wrong_value =
      is_wrong_value(reason.finding_id) ? std::nullopt : wrong_value_since_drain(standing, gate.source.past(query));
  const bool dry_run = gate.options.dry_run;
  if (wrong_value) {
    const std::string graver = write_drain_reason(node.name, {*wrong_value});
    if (!dry_run && is_as_it_was(gate, node)) gate.slurm.drain(node, graver);
    gate.log.say(fmt::format("{} stays drained, now for a wrong value: {}", node.name, graver));
  } else if (const auto why = why_it_stays_drained(node, reason, standing); !why.empty()) {
    gate.log.say(fmt::format("{} stays drained: {}", node.name, why));
  } else if (is_as_it_was(gate, node)) {
    if (!dry_run) gate.slurm.undrain(node);
    gate.log.say(
        fmt::format("{} {}: {} has cleared", dry_run ? "would resume" : "resumed", node.name, reason.finding_id));
  }
}

}  // namespace

int gate_slurm_health(const Gate& gate) {
  check_idle_nodes(gate);
  const auto nodes = gate.slurm.nodes(gate.options.nodes);
  const v1::Standings standings = gate.source.standings(standing_query(gate, nodes));
  Ruling ruling = ruling_of(standings, gate.options.heeded_checks);
  for (int each = 0; each < standings.nodes_size(); ++each) {
    const SlurmNode& node = nodes.at(each);
    if (const auto reason = musters_reason(node)) reconsider_drain(gate, node, *reason, standings.nodes(each));
    if (node.out_of_service()) ruling.culprits.erase(node.name);
  }
  if (!ruling.culprits.empty()) say_ruling(gate, ruling);
  drain_within_cap(gate, ruling.culprits);
  return 0;
}

}  // namespace muster
