#include "coordinator/checks/rdma/pair_trials.h"

#include <fmt/core.h>

#include <set>
#include <unordered_map>

#include "common/text.h"
#include "coordinator/checks/rdma/tally.h"

namespace muster {

const v1::Trial* PairTrials::failed() const {
  const v1::Trial* first = nullptr;
  for (const auto* trial : trials) {
    if (!trial->outcome().has_failure()) continue;
    if (first == nullptr || first->outcome().failure().kind() == v1::Failure::PEER_FAILED) first = trial;
  }
  return first;
}

TrialsByRail::TrialsByRail(const Trials& trials) {
  for (const auto* trial : trials) {
    const std::string& group = trial->task().group().name();
    by_rail_[group.substr(0, group.rfind('#'))].push_back(trial);
  }
}

std::vector<PairTrials> TrialsByRail::pairs_of(const LinkSearch& search) const {
  const auto found = by_rail_.find(search.rail);
  if (found == by_rail_.end()) return {};
  std::unordered_map<std::string_view, size_t> places;
  for (const auto& end : search.ends) places.emplace(end.node->name(), places.size());

  std::vector<PairTrials> pairs;
  const Trials& trials = found->second;
  for (size_t index = 0; index + 1 < trials.size(); ++index) {
    const auto& first = trials[index]->task();
    const auto& second = trials[index + 1]->task();
    if (first.round() != second.round() || first.group().name() != second.group().name() ||
        !places.contains(first.node()) || !places.contains(second.node())) {
      continue;
    }
    const bool same_round = !pairs.empty() && pairs.back().trials[0]->task().round() == first.round();
    pairs.push_back({.round = same_round ? pairs.back().round : rounds_of(pairs),
                     .trials = {trials[index], trials[index + 1]},
                     .ends = {places.at(first.node()), places.at(second.node())}});
  }
  return pairs;
}

void report_wrong_data(const LinkSearch& search, const std::vector<PairTrials>& pairs, Assessment& out) {
  if (pairs.empty()) return;
  Tally<size_t> ends;
  std::set<std::string> nodes;
  std::set<std::string> names;
  for (const auto& pair : pairs) {
    for (const size_t end : pair.ends) ends.add(end);
    for (const auto& node : pair.nodes()) nodes.insert(node);
    names.insert(join(pair.nodes(), " and "));
  }
  const bool named = nodes.size() > 2 && ends.count(ends.usual()) == pairs.size();
  const LinkEnd& culprit = search.ends.at(ends.usual());
  out.add({nodes.begin(), nodes.end()}, named ? culprit.part : Part{.component = search.rail})
      .find({.id = "net.wrong_data",
             .severity = search.warn_at_most ? v1::WARN : v1::FAIL,
             .nodes = named ? std::vector{culprit.node->name()} : std::vector<std::string>{},
             .summary = fmt::format("data changed on its way over the rail {}", search.rail),
             .evidence = fmt::format("{} found wrong values between {}", search.check, join(names, "; ")),
             .fix = "the link's checksums cover the wire, so test the adapter, its PCIe slot and the memory behind it",
             .action = named ? v1::DRAIN : v1::RETEST});
}

}  // namespace muster
