// A rail's flows, indexed, with the rate that each end should reach. A flow is as slow as the slowest part on its
// way, so one fast flow proves both its ends, and a slow one says nothing until one end is proven.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "coordinator/checks/net/search/designs.h"
#include "coordinator/checks/net/search/search.h"
#include "coordinator/checks/net/search/switch_tree.h"

namespace muster {

enum Way : uint8_t { kSend, kReceive };
inline constexpr std::array<Way, 2> kWays{kSend, kReceive};
inline Way opposite(Way way) { return way == kSend ? kReceive : kSend; }

using Ends = std::vector<size_t>;
// Indices of LinkSearch::flows.
using FlowList = std::vector<size_t>;
// For each flow: something between its ends accounts for its rate, so it says nothing of them.
using Explained = std::vector<bool>;

class Survey {
 public:
  Survey(const RunView& run, const LinkSearch& search);

  const LinkSearch& search() const { return search_; }
  const SwitchTree& tree() const { return tree_; }
  const Margins& margins() const { return margins_; }
  const std::optional<double>& oversubscription() const { return oversubscription_; }
  size_t size() const { return ends_.size(); }
  const std::string& name(size_t end) const { return search_.ends[end].node->name(); }
  std::vector<std::string> names(const Ends& ends) const;
  std::string host_list(const Ends& ends) const;

  // By switch, design and name, so that neighbours are likely to share a switch.
  const Ends& order() const { return order_; }
  size_t position(size_t end) const { return ends_[end].position; }
  size_t distance(size_t a, size_t b) const;

  const std::vector<Design>& designs() const { return designs_; }
  // What the design's healthy ends reach; 0 with no flow.
  double peer_rate(size_t design) const { return peer_rates_[design]; }
  double reference(size_t end) const { return ends_[end].reference; }

  const Flow& flow(size_t index) const { return search_.flows[index]; }
  const FlowList& flows(size_t end, Way way) const { return ends_[end].flows.at(way); }
  size_t partner(size_t flow, Way way) const { return way == kSend ? this->flow(flow).to : this->flow(flow).from; }
  unsigned meetings(size_t a, size_t b) const;
  double best(size_t end, Way way) const { return ends_[end].best.at(way); }

  bool proven(size_t end, Way way) const { return !flows(end, way).empty() && reaches(best(end, way), end); }
  bool proven(size_t end) const { return proven(end, kSend) && proven(end, kReceive); }
  // The witness has shown, with others, the rate that `end` should reach this way.
  bool can_test(size_t witness, size_t end, Way way) const;
  bool between_proven(size_t flow) const;

  // A flow's rate as a share of what its ends can do.
  double share(size_t flow) const;
  // The share that the uplinks on its way were built to leave it in its round; 1 where the policy does not say.
  double allowed(size_t flow) const { return allowed_[flow]; }
  bool slow(size_t flow) const { return share(flow) <= allowed(flow) * (1 - margins_.warn); }
  // Flows with the same phase ran at the same time.
  unsigned phase(size_t flow) const;

  // For a rate at this share of its reference.
  v1::Status severity(double share) const;
  v1::Status gravest() const { return search_.warn_at_most ? v1::WARN : v1::FAIL; }

 private:
  struct End {
    std::array<FlowList, 2> flows;
    std::array<double, 2> best{};
    double reference = 0;
    size_t design = 0;
    size_t position = 0;
  };

  bool reaches(double rate, size_t end) const { return rate > reference(end) * (1 - margins_.warn); }
  void set_references();
  void set_order();
  void set_waves(size_t most_pairs);
  void share_out_uplinks();

  const LinkSearch& search_;
  Margins margins_;
  std::optional<double> oversubscription_;
  SwitchTree tree_;
  std::vector<Design> designs_;
  std::vector<double> peer_rates_;
  std::vector<End> ends_;
  Ends order_;
  std::vector<double> allowed_;
  // For each flow. A round is one wave, unless the pairs at once are capped.
  std::vector<unsigned> waves_;
};

// How many of the sorted positions are within `reach` of this one.
size_t count_near(const std::vector<size_t>& sorted, size_t position, size_t reach);

// "33%", for a rate at 0.67 of its reference.
std::string percent_short(double share);

}  // namespace muster
