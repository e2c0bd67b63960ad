// net.bandwidth: the search for slow links, over TCP, on each rail.
#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "common/numbers.h"
#include "coordinator/checks/check.h"
#include "coordinator/checks/net/bandwidth_soak.h"
#include "coordinator/checks/net/blockage.h"
#include "coordinator/checks/net/rail_rates.h"
#include "coordinator/checks/net/reach_evidence.h"
#include "coordinator/checks/net/transfer_tasks.h"

namespace muster {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds kLoopbackTransfer{30};
constexpr milliseconds kQuickTransfer{120};
constexpr milliseconds kStandardTransfer{200};
// Three of these confirm a loss over a second.
constexpr milliseconds kRetestTransfer{350};

// A GPU node has eight RDMA ports, whose links the RDMA checks measure.
bool left_to_rdma(const RunView& run, const std::vector<Rail>& rails, size_t index) {
  return index > 0 && rails[index].on_rdma_ports && rails[index].beside_rdma && !run.thorough();
}

// Marks the ends that cannot be reached, and those whose worker has failed twice.
void leave_out_broken_ends(const Rail& rail, const ReachEvidence& evidence, RailRates& rates) {
  const Nodes cut_off = cut_off_nodes(rail, evidence);
  const std::unordered_set<const v1::Node*> unreachable(cut_off.begin(), cut_off.end());
  std::unordered_map<std::string_view, unsigned> failures;
  for (const auto* trial : rates.failures) {
    if (trial->outcome().failure().kind() != v1::Failure::PEER_FAILED) ++failures[trial->task().node()];
  }
  for (auto& end : rates.search.ends) {
    const auto* probe = evidence.trial(*end.node);
    const bool no_worker = probe != nullptr && probe->outcome().failure().kind() == v1::Failure::UNAVAILABLE;
    const auto failed = failures.find(end.node->name());
    end.usable = !unreachable.contains(end.node) && !no_worker && (failed == failures.end() || failed->second < 2);
  }
}

milliseconds transfer_time(const RunView& run, const Rail& rail, const PairRound& plan) {
  if (rail.loopback) return kLoopbackTransfer;
  // Beside RDMA, TCP earns a WARN at most, which is not worth the longer wait.
  if (plan.retest && !rail.beside_rdma) return kRetestTransfer;
  return run.thorough() ? kStandardTransfer : kQuickTransfer;
}

Tasks next_transfers(const RunView& run, unsigned round) {
  const auto rails = ip_rails(run);
  auto rates = rail_rates(run, rails);
  const ReachEvidence evidence(run);
  Tasks tasks;
  for (size_t index = 0; index < rails.size(); ++index) {
    const Rail& rail = rails[index];
    if (left_to_rdma(run, rails, index) || (rail.loopback && round > 0)) continue;
    leave_out_broken_ends(rail, evidence, rates[index]);
    auto plan = plan_pairs(run, rates[index].search, round);
    if (plan.pairs.empty()) plan = repeat_starved(rates[index].search, rates[index].starved);
    for (const auto& pair : plan.pairs) add_transfer(tasks, rail, pair, transfer_time(run, rail, plan), rails.size());
  }
  return tasks;
}

void report_loopback(const Rail& rail, const RailRates& rates, Assessment& out) {
  std::vector<double> all;
  all.reserve(rates.search.flows.size());
  for (const auto& flow : rates.search.flows) all.push_back(flow.rate);
  auto& result = out.add(names_of(rail), {.component = rail.name});
  if (!all.empty()) result.measure("bandwidth", median(all), "GB/s");
  result.skip("the agents share one network stack, so this is no link's rate, and is not judged");
  for (const auto* trial : rates.failures) result.task_failed(*trial);
}

void report_unmeasured_ends(const Rail& rail, const RailRates& rates, Assessment& out) {
  const auto& ends = rates.search.ends;
  std::vector<bool> measured(ends.size());
  for (const auto& flow : rates.search.flows) measured[flow.from] = true;
  std::unordered_map<std::string_view, const v1::Trial*> failures;
  for (const auto* trial : rates.failures) failures[trial->task().node()] = trial;
  const bool alone = std::ranges::count(ends, true, &LinkEnd::usable) < 2;
  const auto starved = starved_ends(rates.search, rates.starved);

  for (size_t end = 0; end < ends.size(); ++end) {
    if (measured[end] && (starved[end] == nullptr || rates.search.warn_at_most)) continue;
    auto& result = out.add({ends[end].node->name()}, ends[end].part);
    const auto failure = failures.find(ends[end].node->name());
    if (!rail.job) {
      result.skip("not measured, and not one of the job's rails");
    } else if (starved[end] != nullptr) {
      const auto& [share, held_end] = starved[end]->held;
      result.find(
          starved_finding(ends[held_end].node->name(),
                          fmt::format("its workers were kept from {:.0f}% of a transfer on {}, which then read slow",
                                      100 * share, rail.name)));
    } else if (failure != failures.end()) {
      result.task_failed(*failure->second);
    } else if (!ends[end].usable || alone) {
      result.skip("it has no working connection to measure");
    } else {
      result.not_measured("it had no turn");
    }
  }
}

void assess_bandwidth(const RunView& run, Assessment& out) {
  const auto rails = ip_rails(run);
  if (skip_without_rails(run, rails, out)) return;
  auto rates = rail_rates(run, rails);
  const ReachEvidence evidence(run);
  for (size_t index = 0; index < rails.size(); ++index) {
    const Rail& rail = rails[index];
    if (rail.loopback) {
      report_loopback(rail, rates[index], out);
    } else if (left_to_rdma(run, rails, index)) {
      out.add(names_of(rail), {.component = rail.name})
          .skip("an RDMA port; TCP over it is measured at --level standard");
    } else {
      leave_out_broken_ends(rail, evidence, rates[index]);
      report_links(run, rates[index].search, out);
      report_unmeasured_ends(rail, rates[index], out);
      if (rates[index].processor_bound) {
        out.remark("processors, not links, limit TCP on " + rail.name + ", so only gross differences count there");
      }
    }
  }
  assess_bandwidth_soak(run, out);
}

const CheckRegistration kBandwidthRegistration(
    {.id = "net.bandwidth",
     .purpose = "each link carries what its peers do, both ways, without loss",
     .stage = Stage::kLinks,
     .needs = kReachabilityCheck,
     .next = next_transfers,
     .soak = soak_bandwidth,
     .assess = assess_bandwidth});

}  // namespace
}  // namespace muster
