#include "coordinator/gate/drains.h"

#include <fmt/core.h>

#include <algorithm>
#include <random>
#include <stdexcept>
#include <thread>

#include "common/text.h"
#include "coordinator/gate/drain_reason.h"
#include "coordinator/inputs/host_list.h"

namespace muster {
namespace {

using SlurmNodes = std::vector<SlurmNode>;

size_t drained_by_muster(const SlurmNodes& cluster) {
  return std::ranges::count_if(cluster, [](const SlurmNode& node) {
    return node.state.contains("DRAIN") && node.reason.starts_with(kReasonStart);
  });
}

struct DrainPlan {
  SlurmNodes already_out;
  SlurmNodes to_drain;
  std::vector<std::string> spared;
  size_t cap = 0;
};

DrainPlan plan_drains(const SlurmNodes& cluster, const FaultsByNode& culprits, const DrainCap& cap) {
  DrainPlan plan{.cap = cap.of(cluster.size())};
  for (const auto& node : cluster) {
    if (culprits.contains(node.name)) (node.out_of_service() ? plan.already_out : plan.to_drain).push_back(node);
  }
  std::ranges::stable_partition(plan.to_drain, [&](const SlurmNode& node) {
    return is_wrong_value(culprits.at(node.name).front().finding.id());
  });
  const size_t room = plan.cap - std::min(plan.cap, drained_by_muster(cluster));
  for (size_t each = room; each < plan.to_drain.size(); ++each) plan.spared.push_back(plan.to_drain[each].name);
  plan.to_drain.resize(plan.to_drain.size() - plan.spared.size());
  return plan;
}

// Gates that share no server and no file cannot take turns, so each counts again and gives back what is too much.
bool carry_out_drains(const Gate& gate, const DrainPlan& plan, const FaultsByNode& culprits) {
  if (plan.to_drain.empty() || gate.options.dry_run) return true;
  std::map<std::string, std::string> reasons;
  for (const auto& node : plan.to_drain) {
    reasons[node.name] = write_drain_reason(node.name, culprits.at(node.name));
    gate.slurm.drain(node, reasons[node.name]);
  }
  const SlurmNodes cluster = gate.slurm.all_nodes();
  if (drained_by_muster(cluster) <= plan.cap) return true;
  for (const auto& node : cluster) {
    if (reasons.contains(node.name) && reasons.at(node.name) == node.reason) gate.slurm.undrain(node);
  }
  return false;
}

void say_drains(const Gate& gate, const DrainPlan& plan, const FaultsByNode& culprits) {
  for (const auto& node : plan.already_out)
    gate.log.say(fmt::format("{} is out of service already: {}", node.name, node.reason));
  for (const auto& node : plan.to_drain) {
    gate.log.say(fmt::format("{} {}: {}", gate.options.dry_run ? "would drain" : "drained", node.name,
                             write_drain_reason(node.name, culprits.at(node.name))));
  }
  if (plan.spared.empty()) return;
  gate.log.say(fmt::format("not draining {}: --most-drained allows {} at once", fold_host_names(plan.spared),
                           count_of(plan.cap, "node")));
}

}  // namespace

size_t drain_within_cap(const Gate& gate, const FaultsByNode& culprits) {
  constexpr unsigned kLongestPauseMs = 4000;
  if (culprits.empty()) return 0;
  const HeldLock turn = gate.source.take_turn();
  for (unsigned pause_ms = 250; turn && !gate.patience.over(); pause_ms = std::min(2 * pause_ms, kLongestPauseMs)) {
    const DrainPlan plan = plan_drains(gate.slurm.all_nodes(), culprits, gate.options.cap);
    if (carry_out_drains(gate, plan, culprits)) {
      say_drains(gate, plan, culprits);
      return plan.already_out.size() + plan.to_drain.size();
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(std::random_device()() % pause_ms));
  }
  throw std::runtime_error("nothing was drained, since other gates were draining for all of this one's time");
}

}  // namespace muster
