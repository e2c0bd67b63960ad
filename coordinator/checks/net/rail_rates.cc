#include "coordinator/checks/net/rail_rates.h"

#include <algorithm>
#include <unordered_map>

#include "common/numbers.h"
#include "muster/v1/net.pb.h"

namespace muster {
namespace {

// Headers take 6% of a link with the usual MTU. Past 25 Gb/s, TCP is seldom tuned to fill one.
constexpr double kPayloadShare = 0.94;
constexpr double kFastestFilledGbit = 25;

// The share of its time for which a thread must have run, or waited to, for its rate to be in doubt.
constexpr double kBusyThread = 0.8;
// Nodes that share a machine take processors from each other, so there it takes less, if their rates scatter too.
constexpr double kCrowdedThread = 0.5;
// The processors that a pair used: a few for any doubt, and more where the kernel does not count waiting.
constexpr double kWorkingPair = 0.045;
constexpr double kBusyPair = 0.12;
constexpr double kFilledLink = 0.8;
constexpr Margins kBusyThreadMargins{.warn = 0.4, .fail = 0.6};
constexpr Margins kBusyMachineMargins{.warn = 0.9, .fail = 0.95};

LinkEnd link_end(const RailEnd& end) {
  LinkEnd link{.node = end.node, .part = end.part(), .make = end.interface->driver()};
  if (!end.interface->physical() || end.node->fingerprint().os().virtual_machine()) return link;
  link.stated_gbit = end.interface->speed_mbit() / 1000.0;
  if (link.stated_gbit > 0 && link.stated_gbit <= kFastestFilledGbit) {
    link.specification = link.stated_gbit / 8 * kPayloadShare;
  }
  return link;
}

// Links give the same rate again and again, and processors that are shared do not. `sorted` ascends.
bool mostly_agree(const std::vector<double>& sorted) {
  constexpr double kWidth = 1.03;
  const size_t enough = std::max<size_t>(3, 2 * sorted.size() / 5);
  for (size_t first = 0; first + enough <= sorted.size(); ++first) {
    if (sorted[first + enough - 1] <= kWidth * sorted[first]) return true;
  }
  return false;
}

class RateReader {
 public:
  RateReader(const RunView& run, const Rail& rail)
      : rates_{.search = {.check = kBandwidthCheck, .rail = rail.name, .warn_at_most = !rail.job || rail.beside_rdma}} {
    for (const auto& end : rail.ends) {
      index_[end.node->name()] = rates_.search.ends.size();
      rates_.search.ends.push_back(link_end(end));
      one_machine_ = one_machine_ && machine_of(*end.node) == machine_of(*run.nodes().front());
    }
  }

  // A pair's tasks are planned one after the other.
  void add_pair(const v1::Trial& first, const v1::Trial& second, double measure_s) {
    const auto a = index_.find(first.task().node());
    const auto b = index_.find(second.task().node());
    const auto of_a = result_of<v1::TransferResult>(first);
    const auto of_b = result_of<v1::TransferResult>(second);
    if (!of_a) rates_.failures.push_back(&first);
    if (!of_b) rates_.failures.push_back(&second);
    if (!of_a || !of_b || a == index_.end() || b == index_.end()) return;
    const unsigned round = first.task().round();
    const auto add_flow = [&](size_t from, size_t to, const auto& sender, const auto& receiver) {
      rates_.search.flows.push_back({round, from, to, receiver.received_gb_s(), sender.packets(), sender.resent()});
      held_.push_back(held_flow(rates_.search.flows.back(), sender, receiver, measure_s));
    };
    add_flow(a->second, b->second, *of_a, *of_b);
    add_flow(b->second, a->second, *of_b, *of_a);
    busiest_threads_.push_back(std::max(of_a->busiest_thread(), of_b->busiest_thread()));
    processors_.push_back(of_a->processors() + of_b->processors());
  }

  RailRates finish(const RunView& run) {
    const auto& search = rates_.search;
    if (search.flows.empty()) return std::move(rates_);
    std::vector<double> sorted;
    sorted.reserve(search.flows.size());
    for (const auto& flow : search.flows) sorted.push_back(flow.rate);
    std::ranges::sort(sorted);
    const double stated_gbit = search.ends[search.ends.size() / 2].stated_gbit;
    const bool unfilled =
        stated_gbit > kFastestFilledGbit && sorted[3 * sorted.size() / 4] < kFilledLink * stated_gbit / 8;
    const double thread = median(busiest_threads_);
    const double pair = median(processors_);
    const bool busy_threads = thread > kBusyThread;
    const bool crowded = pair > kBusyPair || (pair > kWorkingPair && thread > kCrowdedThread);
    if (one_machine_ && crowded && (busy_threads || !mostly_agree(sorted))) {
      rates_.search.margins = kBusyMachineMargins;
    } else if (!one_machine_ && (unfilled || busy_threads)) {
      rates_.search.margins = kBusyThreadMargins;
    }
    rates_.processor_bound = rates_.search.margins.has_value();
    rates_.starved = take_out_starved(run, held_, rates_.search);
    return std::move(rates_);
  }

 private:
  RailRates rates_;
  std::unordered_map<std::string_view, size_t> index_;
  bool one_machine_ = true;

  std::vector<HeldFlow> held_;
  std::vector<double> busiest_threads_;
  std::vector<double> processors_;
};

}  // namespace

std::vector<RailRates> rail_rates(const RunView& run, const std::vector<Rail>& rails) {
  std::vector<RateReader> readers;
  readers.reserve(rails.size());
  for (const auto& rail : rails) readers.emplace_back(run, rail);

  const auto& trials = run.trials(kBandwidthCheck);
  for (size_t first = 0; first + 1 < trials.size(); ++first) {
    if (trials[first]->task().group().name() != trials[first + 1]->task().group().name()) continue;
    const auto spec = spec_of<v1::TransferTask>(*trials[first]).value_or(v1::TransferTask());
    const auto rail = std::ranges::find(rails, spec.rail(), &Rail::name);
    if (rail != rails.end()) {
      readers[rail - rails.begin()].add_pair(*trials[first], *trials[first + 1], spec.measure_ms() / 1e3);
    }
    ++first;
  }

  std::vector<RailRates> all;
  all.reserve(readers.size());
  for (auto& reader : readers) all.push_back(reader.finish(run));
  return all;
}

}  // namespace muster
