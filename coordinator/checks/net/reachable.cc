#include "coordinator/checks/net/reachable.h"

#include <algorithm>
#include <unordered_set>

#include "coordinator/checks/net/blockage.h"
#include "coordinator/checks/net/rail_rates.h"
#include "coordinator/checks/net/rails.h"
#include "coordinator/checks/net/reach_evidence.h"

namespace muster {
namespace {

Nodes find_nodes_for_collectives(const RunView& run) {
  const auto rails = ip_rails(run);
  const ReachEvidence evidence(run);
  std::unordered_set<std::string> left_out;
  for (const auto& rail : rails) {
    if (!rail.job) continue;
    for (const auto* node : cut_off_nodes(rail, evidence)) left_out.insert(network_stack_of(*node));
    for (const auto& end : rail.duplicates) left_out.insert(network_stack_of(*end.node));
  }
  Nodes nodes = run.live_nodes();
  if (rails.empty()) return nodes;
  std::unordered_set<std::string> on_first_rail;
  for (const auto& end : rails.front().ends) on_first_rail.insert(network_stack_of(*end.node));
  std::erase_if(nodes, [&](const v1::Node* node) {
    const std::string stack = network_stack_of(*node);
    return left_out.contains(stack) || !on_first_rail.contains(stack);
  });
  return nodes;
}

}  // namespace

Nodes nodes_for_collectives(const RunView& run) { return run.remembered(find_nodes_for_collectives); }

CollectiveInterfaces::CollectiveInterfaces(const RunView& run) {
  if (run.nodes().size() == 1) by_stack_[network_stack_of(*run.nodes().front())] = "lo";
  const auto rails = ip_rails(run);
  if (rails.empty()) return;
  for (const auto& end : rails.front().ends) by_stack_[network_stack_of(*end.node)] = end.interface->name();
}

std::string CollectiveInterfaces::of(const v1::Node& node) const {
  const auto found = by_stack_.find(network_stack_of(node));
  return found == by_stack_.end() ? "" : found->second;
}

std::string collective_interface(const RunView& run, const v1::Node& node) {
  return CollectiveInterfaces(run).of(node);
}

RingRate measured_ring_rate(const RunView& run, const Nodes& nodes) {
  const auto rails = ip_rails(run);
  if (rails.empty() || rails.front().loopback || nodes.size() < 2) return {};
  const auto rates = rail_rates(run, rails).front();
  if (rates.processor_bound) return {};

  const auto& ends = rates.search.ends;
  std::vector<double> sends(ends.size());
  std::vector<double> receives(ends.size());
  for (const auto& flow : rates.search.flows) {
    sends[flow.from] = std::max(sends[flow.from], flow.rate);
    receives[flow.to] = std::max(receives[flow.to], flow.rate);
  }
  const std::unordered_set<const v1::Node*> in_ring(nodes.begin(), nodes.end());
  const auto starved = starved_ends(rates.search, rates.starved);
  std::optional<double> slowest;
  for (size_t end = 0; end < ends.size(); ++end) {
    if (!in_ring.contains(ends[end].node)) continue;
    if (starved[end] != nullptr) return {.crowded = true};
    const double rate = std::min(sends[end], receives[end]);
    if (rate > 0) slowest = std::min(rate, slowest.value_or(rate));
  }
  return {.slowest_link = slowest, .crowded = !rates.starved.empty()};
}

}  // namespace muster
