#include "coordinator/checks/net/search/survey.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <numeric>
#include <tuple>

#include "coordinator/inputs/host_list.h"

namespace muster {
namespace {

// A transfer that catches up after a stall reads a little over its link's rate. One such must not make the rest slow.
double highest_credible_rate(const LinkSearch& search) {
  constexpr double kMostOverRead = 1.25;
  double first = 0;
  double second = 0;
  for (const auto& flow : search.flows) {
    second = std::max(second, std::min(first, flow.rate));
    first = std::max(first, flow.rate);
  }
  return search.ends.size() > 2 && first < kMostOverRead * second ? second : first;
}

}  // namespace

Survey::Survey(const RunView& run, const LinkSearch& search)
    : search_(search),
      margins_(margins_for(run.policy(), search.check)),
      tree_(run, search.ends),
      designs_(designs_of(run, search)),
      ends_(search.ends.size()),
      order_(search.ends.size()),
      allowed_(search.flows.size(), 1) {
  if (search.margins) {
    margins_ = {std::max(margins_.warn, search.margins->warn), std::max(margins_.fail, search.margins->fail)};
  }
  if (run.policy().has_oversubscription()) oversubscription_ = std::max(1.0, run.policy().oversubscription());
  const double credible = highest_credible_rate(search);
  for (size_t index = 0; index < search.flows.size(); ++index) {
    for (const Way way : kWays) {
      auto& end = ends_[partner(index, opposite(way))];
      end.flows.at(way).push_back(index);
      end.best.at(way) = std::max(end.best.at(way), std::min(flow(index).rate, credible));
    }
  }
  set_references();
  set_order();
  set_waves(run.inputs().most_pairs());
  if (oversubscription_ && tree_.known()) share_out_uplinks();
}

// Where all ends fall short of the specification, that is one finding about the rail, and the odd end is still
// found by its peers.
void Survey::set_references() {
  for (const auto& design : designs_) {
    std::vector<double> rates;
    for (const size_t end : design.ends) {
      for (const Way way : kWays) {
        if (best(end, way) > 0) rates.push_back(best(end, way));
      }
    }
    std::ranges::sort(rates);
    const double peers = rates.empty() ? 0 : peer_reference(rates, margins_.warn);
    const double stated = design.from_policy ? design.specification.value_or(0) : 0;
    for (const size_t end : design.ends) {
      ends_[end].reference = peers > stated * (1 - margins_.warn) ? std::max(peers, stated) : peers;
      ends_[end].design = peer_rates_.size();
    }
    peer_rates_.push_back(peers);
  }
}

void Survey::set_order() {
  std::iota(order_.begin(), order_.end(), 0);
  const auto place = [&](size_t end) {
    return std::tuple(tree_.switches()[tree_.leaf_of(end)].rank, ends_[end].design);
  };
  const auto before = [&](size_t a, size_t b) {
    return place(a) != place(b) ? place(a) < place(b) : ::strverscmp(name(a).c_str(), name(b).c_str()) < 0;
  };
  if (!std::ranges::is_sorted(order_, before)) std::ranges::stable_sort(order_, before);
  for (size_t position = 0; position < order_.size(); ++position) ends_[order_[position]].position = position;
}

// A pair's two flows lie side by side, in the order in which the pairs were planned.
void Survey::set_waves(size_t most_pairs) {
  unsigned wave = 0;
  size_t first = 0;
  waves_.reserve(search_.flows.size());
  for (size_t index = 0; index < search_.flows.size(); ++index) {
    if (flow(index).round != flow(first).round || (most_pairs > 0 && index - first == 2 * most_pairs)) {
      ++wave;
      first = index;
    }
    waves_.push_back(wave);
  }
}

void Survey::share_out_uplinks() {
  std::map<std::pair<Uplink, unsigned>, FlowList> loads;
  for (size_t index = 0; index < search_.flows.size(); ++index) {
    for (const auto& uplink : tree_.path(flow(index).from, flow(index).to)) {
      loads[{uplink, search_.symmetric ? waves_[index] : phase(index)}].push_back(index);
    }
  }
  for (const auto& [key, load] : loads) {
    const double each = tree_.switches()[key.first.at].built_for / static_cast<double>(load.size());
    for (const size_t index : load) allowed_[index] = std::min(allowed_[index], each);
  }
}

std::vector<std::string> Survey::names(const Ends& ends) const {
  std::vector<std::string> all;
  all.reserve(ends.size());
  for (const size_t end : ends) all.push_back(name(end));
  return all;
}

std::string Survey::host_list(const Ends& ends) const { return fold_host_names(names(ends)); }

size_t Survey::distance(size_t a, size_t b) const {
  return std::max(position(a), position(b)) - std::min(position(a), position(b));
}

unsigned Survey::meetings(size_t a, size_t b) const {
  return std::ranges::count_if(flows(a, kSend), [&](size_t index) { return flow(index).to == b; });
}

bool Survey::can_test(size_t witness, size_t end, Way way) const {
  return proven(witness, opposite(way)) && reaches(best(witness, opposite(way)), end);
}

bool Survey::between_proven(size_t flow) const {
  return proven(this->flow(flow).from, kSend) && proven(this->flow(flow).to, kReceive);
}

double Survey::share(size_t flow) const {
  const auto can_do = [&](size_t end, Way way) {
    return proven(end, way) ? std::min(reference(end), best(end, way)) : reference(end);
  };
  const auto& each = this->flow(flow);
  const double full = std::min(can_do(each.from, kSend), can_do(each.to, kReceive));
  return full > 0 ? each.rate / full : 0;
}

unsigned Survey::phase(size_t flow) const {
  const auto& each = this->flow(flow);
  return 2 * waves_[flow] + (position(each.from) < position(each.to) ? 0 : 1);
}

v1::Status Survey::severity(double share) const {
  if (share > 1 - margins_.warn) return v1::PASS;
  return share > 1 - margins_.fail ? v1::WARN : gravest();
}

size_t count_near(const std::vector<size_t>& sorted, size_t position, size_t reach) {
  return std::ranges::upper_bound(sorted, position + reach) -
         std::ranges::lower_bound(sorted, position - std::min(position, reach));
}

std::string percent_short(double share) { return fmt::format("{:.0f}%", 100 * (1 - share)); }

}  // namespace muster
