// What the collectives learn from the network checks, so that they never hang on a known fault.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>

#include "coordinator/checks/run_view.h"

namespace muster {

// The live nodes, less the fewest without which the rest reach each other on the job's rails, with large packets too.
Nodes nodes_for_collectives(const RunView& run);

// Each node's interface on the job's first rail. Build it once for all nodes.
class CollectiveInterfaces {
 public:
  explicit CollectiveInterfaces(const RunView& run);

  // "lo" when all agents share a network stack; empty when the node is on no shared network.
  std::string of(const v1::Node& node) const;

 private:
  std::unordered_map<std::string, std::string> by_stack_;
};

// For one node. For many, use CollectiveInterfaces.
std::string collective_interface(const RunView& run, const v1::Node& node);

struct RingRate {
  // In GB/s. Empty when a link was not measured, or when the rate was that of processors and not of links.
  std::optional<double> slowest_link;
  // A transfer got too little processor time, even if it has since been made good.
  bool crowded = false;
};

// What a ring of these nodes should carry over that rail, as measured.
RingRate measured_ring_rate(const RunView& run, const Nodes& nodes);

}  // namespace muster
