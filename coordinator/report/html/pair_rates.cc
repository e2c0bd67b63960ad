#include "coordinator/report/html/pair_rates.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <unordered_map>

#include "common/numbers.h"
#include "coordinator/checks/run_view.h"
#include "muster/v1/allreduce.pb.h"
#include "muster/v1/net.pb.h"
#include "muster/v1/rdma.pb.h"

namespace muster {
namespace {

std::optional<double> rate_between(const v1::Trial& sender, const v1::Trial& receiver) {
  if (const auto transfer = result_of<v1::TransferResult>(receiver)) return transfer->received_gb_s();
  if (const auto writes = result_of<v1::VerbsReport>(sender))
    return writes->seconds() > 0 && writes->link_error().empty() ? writes->bytes() / writes->seconds() / kGiga : 0;
  const auto report = sender.task().check() == "nccl.rails" ? result_of<v1::AllReduceReport>(sender) : std::nullopt;
  if (!report || report->samples().empty()) return std::nullopt;
  return report->samples(0).bytes() / report->samples(0).seconds() / kGiga;
}

std::string rail_of_pair(const v1::Trial& trial) {
  if (const auto transfer = spec_of<v1::TransferTask>(trial)) return transfer->rail();
  const std::string& group = trial.task().group().name();
  return group.substr(0, group.rfind('#'));
}

// A pair's tasks are planned one after the other. Those of a soak share their links with other loads.
bool form_a_pair(const v1::Task& first, const v1::Task& second) {
  return first.group().size() == 2 && first.group().rank() == 0 && first.group().name() == second.group().name() &&
         first.soak_window() == 0 && first.node() != second.node();
}

}  // namespace

std::vector<PairRates> pair_rates(const v1::Record& record) {
  std::unordered_map<std::string_view, int> places;
  for (int place = 0; place < record.nodes_size(); ++place) places.emplace(record.nodes(place).name(), place);
  std::map<std::pair<std::string, std::string>, std::map<std::pair<int, int>, double>> rails;
  const auto add = [&](const v1::Trial& sender, const v1::Trial& receiver) {
    const auto rate = rate_between(sender, receiver);
    const auto from = places.find(sender.task().node());
    const auto to = places.find(receiver.task().node());
    if (!rate || !std::isfinite(*rate) || from == places.end() || to == places.end()) return;
    // Loopback is no link, and its scatter would show as a fault.
    if (rail_of_pair(sender) == "lo") return;
    double& best = rails[{sender.task().check(), rail_of_pair(sender)}][{from->second, to->second}];
    best = std::max(best, *rate);
  };
  const auto& trials = record.evidence().trials();
  for (int index = 0; index + 1 < trials.size(); ++index) {
    if (!form_a_pair(trials[index].task(), trials[index + 1].task())) continue;
    add(trials[index], trials[index + 1]);
    add(trials[index + 1], trials[index]);
  }
  std::vector<PairRates> all;
  all.reserve(rails.size());
  for (auto& [key, rates] : rails) all.push_back({key.first, key.second, std::move(rates)});
  return all;
}

}  // namespace muster
