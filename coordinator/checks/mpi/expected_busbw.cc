#include "coordinator/checks/mpi/expected_busbw.h"

#include <algorithm>

#include "common/numbers.h"
#include "coordinator/checks/net/reachable.h"
#include "muster/v1/mpi.pb.h"

namespace muster {
namespace {

// A rank has one connection to its neighbour, and one core to copy, add and check on.
constexpr double kOneConnectionGbS = 1;
// Each step of the ring also waits for a message to cross, and for the slowest rank to wake.
constexpr double kRingStepS = 200e-6;
constexpr double kRingShare = 0.8;
// Ranks that share cores also wait for each other's time slices.
constexpr double kCrowdedRingShare = 0.5;

// Past this, the ring runs at the pace of the scheduler and not of the links.
bool swamps_its_machine(const Nodes& nodes) {
  constexpr long kMostRanksOnThread = 8;
  const std::string machine = machine_of(*nodes.front());
  const auto ranks = std::ranges::count_if(nodes, [&](const v1::Node* node) { return machine_of(*node) == machine; });
  return ranks > kMostRanksOnThread * std::max(1U, nodes.front()->fingerprint().cpu().usable_threads());
}

}  // namespace

std::optional<double> expected_mpi_busbw(const RunView& run, const Trials& ranks) {
  Nodes nodes;
  for (const auto* rank : ranks) nodes.push_back(&run.node(rank->task().node()));
  const auto [link, crowded] = measured_ring_rate(run, nodes);
  const auto spec = spec_of<v1::MpiAllReduceTask>(*ranks.front());
  const auto report = result_of<v1::AllReduceReport>(*ranks.front());
  if (!link || crowded || !spec || !report || report->samples().empty() || swamps_its_machine(nodes))
    return std::nullopt;

  const double piece_gb = report->samples(0).bytes() / kGiga / static_cast<double>(ranks.size());
  const double step_s = piece_gb / std::min(*link, kOneConnectionGbS) + kRingStepS;
  return piece_gb / step_s * (spec->yield_when_idle() ? kCrowdedRingShare : kRingShare);
}

}  // namespace muster
