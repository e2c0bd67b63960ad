// The search for slow links on one rail. It is pure, and knows nothing of how a rate is measured: a check
// describes the rail and what it has measured so far, and gets the pairs to measure next, or the verdicts.
//
//   next:    for (auto [first, second] : plan_pairs(run, search, round).pairs) { two tasks in one group }
//   assess:  report_links(run, search, out);
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "coordinator/checks/assessment.h"
#include "coordinator/checks/rates.h"
#include "coordinator/checks/run_view.h"

namespace muster {

// At `quick`, unless more than a third of the ends are slow.
inline constexpr unsigned kQuickPairRounds = 4;
// At `standard` a rail with up to this many nodes has all its pairs measured.
inline constexpr size_t kAllPairsNodes = 64;

// One node's port on the rail.
struct LinkEnd {
  const v1::Node* node = nullptr;
  Part part;
  // The speed that the port states, in Gb/s, or 0; and its make. Slower ports of another make, or too many to be
  // faults, are slower by design, and are compared among themselves.
  double stated_gbit = 0;
  std::string make;
  // What such a port should carry. Falling short of it with all its peers is a WARN. The policy's `rates` for
  // the check and the measurement "bandwidth" take its place, and can make that a FAIL.
  std::optional<double> specification;
  // False keeps it out of further rounds, as the loss of its agent does.
  bool usable = true;
};

// One direction of one pair. `from` and `to` index LinkSearch::ends.
struct Flow {
  unsigned round = 0;
  size_t from = 0;
  size_t to = 0;
  // In GB/s; 0 when nothing arrived. A task that failed for a reason other than the network gives no flow.
  double rate = 0;
  // Packets sent, and how many of them were sent again, where the transport tells.
  double packets = 0;
  double resent = 0;
};

struct LinkSearch {
  std::string_view check;
  std::string rail;
  // The same in every round, lost nodes included.
  std::vector<LinkEnd> ends;
  // In order of rounds.
  std::vector<Flow> flows;
  // For a network that the job does not depend on.
  bool warn_at_most = false;
  // A collective cannot time one direction. Its check gives each rate as two flows, and sets this.
  bool symmetric = false;
  // In place of the policy's, for rates that are known to scatter more widely.
  std::optional<Margins> margins;
};

// Measure first to second, and then second to first: a shared uplink is only loaded in full when all pairs agree.
struct Pair {
  size_t first = 0;
  size_t second = 0;
};

// RAIL#FIRST-SECOND. The engine knows a pair's load by this form of its group's name.
std::string pair_group_name(const std::string& rail, const Pair& pair);

struct PairRound {
  // No node is in two of them. None ends the search.
  std::vector<Pair> pairs;
  // Some of them decide about a suspect, so the round is worth more time.
  bool retest = false;
};

PairRound plan_pairs(const RunView& run, const LinkSearch& search, unsigned round);

// A result for each end that has a flow, and one for the rail, which holds the findings that blame no node.
void report_links(const RunView& run, const LinkSearch& search, Assessment& out);

// What the rail's healthy links carry, in GB/s: those of the slowest design, where there are several. Empty
// with no flow.
std::optional<double> healthy_link_rate(const RunView& run, const LinkSearch& search);

}  // namespace muster
