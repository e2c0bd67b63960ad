#include "coordinator/checks/net/starvation.h"

#include <algorithm>
#include <map>

#include "coordinator/checks/net/search/survey.h"

namespace muster {
namespace {

// Less than this cannot make a healthy link slow, and must not excuse one that is at a margin.
constexpr double kLeastHeldShare = 0.05;
// TCP takes a while to regain its rate after each pause.
constexpr double kCostOfPause = 1.5;
constexpr unsigned kMostStarvedTransfers = 6;

// What each end should carry: what its peers do, or its specification if they all fall short.
std::vector<double> due_rates(const Survey& survey) {
  std::vector<double> due(survey.size());
  for (const auto& design : survey.designs()) {
    for (const size_t end : design.ends) due[end] = std::max(survey.reference(end), design.specification.value_or(0));
  }
  return due;
}

bool spoils(const Survey& survey, double share_of_due, const HeldFlow& held) {
  const double share_unheld = 1 - kCostOfPause * held.share;
  const v1::Status as_read = survey.severity(share_of_due);
  return held.share >= kLeastHeldShare && as_read != v1::PASS &&
         (share_unheld <= 0 || survey.severity(share_of_due / share_unheld) != as_read);
}

// Those whose ends have not met since.
std::vector<const StarvedTransfer*> still_owed(const LinkSearch& search, const std::vector<StarvedTransfer>& starved) {
  if (starved.empty()) return {};
  std::map<std::pair<size_t, size_t>, unsigned> last_met;
  for (const auto& flow : search.flows) last_met[{flow.from, flow.to}] = flow.round;
  std::vector<const StarvedTransfer*> owed;
  for (const auto& each : starved) {
    const auto met = last_met.find({each.pair.first, each.pair.second});
    if (met == last_met.end() || met->second < each.round) owed.push_back(&each);
  }
  return owed;
}

}  // namespace

// Socket buffers bridge most waits for a processor, so those count only as far as the connection ran dry or full.
HeldFlow held_flow(const Flow& flow, const v1::TransferResult& sender, const v1::TransferResult& receiver,
                   double measure_s) {
  const auto& from = sender.sending();
  const auto& to = receiver.receiving();
  const double held_s = from.stood_still_s() + to.stood_still_s() +
                        std::min(from.idle_s() + to.idle_s(), from.queued_s() + to.queued_s());
  const bool at_sender = from.stood_still_s() + from.queued_s() > to.stood_still_s() + to.queued_s();
  return {.share = measure_s > 0 ? std::min(1.0, held_s / measure_s) : 0, .end = at_sender ? flow.from : flow.to};
}

std::vector<StarvedTransfer> take_out_starved(const RunView& run, const std::vector<HeldFlow>& held,
                                              LinkSearch& search) {
  if (std::ranges::all_of(held, [](const HeldFlow& each) { return each.share < kLeastHeldShare; })) return {};
  const Survey survey(run, search);
  const auto due = due_rates(survey);
  const auto is_spoilt = [&](size_t index) {
    const Flow& flow = search.flows[index];
    const double rate_due = std::min(due[flow.from], due[flow.to]);
    return spoils(survey, rate_due > 0 ? flow.rate / rate_due : 0, held[index]);
  };
  std::vector<StarvedTransfer> starved;
  std::vector<Flow> kept;
  for (size_t there = 0; there + 1 < search.flows.size(); there += 2) {
    const Flow& flow = search.flows[there];
    if (is_spoilt(there) || is_spoilt(there + 1)) {
      starved.push_back({{flow.from, flow.to}, flow.round, held[is_spoilt(there) ? there : there + 1]});
    } else {
      kept.insert(kept.end(), {flow, search.flows[there + 1]});
    }
  }
  search.flows = std::move(kept);
  return starved;
}

PairRound repeat_starved(const LinkSearch& search, const std::vector<StarvedTransfer>& starved) {
  std::vector<unsigned> times(search.ends.size());
  for (const auto& each : starved) {
    for (const size_t end : {each.pair.first, each.pair.second}) ++times[end];
  }
  std::vector<bool> taken(search.ends.size());
  const auto is_free = [&](size_t end) {
    const LinkEnd& port = search.ends[end];
    return !taken[end] && times[end] < kMostStarvedTransfers && port.usable && !port.node->has_absence();
  };
  PairRound plan{.retest = true};
  for (const auto* owed : still_owed(search, starved)) {
    if (!is_free(owed->pair.first) || !is_free(owed->pair.second)) continue;
    taken[owed->pair.first] = taken[owed->pair.second] = true;
    plan.pairs.push_back(owed->pair);
  }
  return plan;
}

// It takes two transfers to prove an end both beside its neighbour and across the fabric.
std::vector<const StarvedTransfer*> starved_ends(const LinkSearch& search,
                                                 const std::vector<StarvedTransfer>& starved) {
  std::vector<size_t> transfers(search.ends.size());
  for (const auto& flow : search.flows) ++transfers[flow.from];
  const size_t enough = std::min<size_t>(2, search.ends.size() - 1);
  std::vector<const StarvedTransfer*> causes(search.ends.size());
  const auto all_owed = still_owed(search, starved);
  // An end that is in every transfer that is left has set its peers' rate, and so has not been compared with them.
  const auto measured = std::ranges::count_if(transfers, [](size_t count) { return count > 0; });
  for (size_t end = 0; end < transfers.size() && measured > 2 && !all_owed.empty(); ++end) {
    if (2 * transfers[end] == search.flows.size()) causes[end] = all_owed.front();
  }
  for (const auto* owed : all_owed) {
    for (const size_t end : {owed->pair.first, owed->pair.second}) {
      const bool own = end == owed->held.end;
      if (own ? transfers[end] < enough : transfers[end] == 0 && causes[end] == nullptr) causes[end] = owed;
    }
  }
  return causes;
}

Finding starved_finding(const std::string& node, std::string evidence) {
  return {.id = "muster.starved",
          .severity = v1::ERROR,
          .nodes = {node},
          .summary = "Muster got too little processor time to judge the network",
          .evidence = std::move(evidence),
          .fix = "run again when the node is less busy, or give its agent a larger share or quota of the processors",
          .action = v1::RETEST};
}

}  // namespace muster
