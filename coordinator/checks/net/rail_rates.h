// The TCP rates measured on each rail, in the form that the search takes.
#pragma once

#include <string_view>
#include <vector>

#include "coordinator/checks/net/rails.h"
#include "coordinator/checks/net/search/search.h"
#include "coordinator/checks/net/starvation.h"

namespace muster {

inline constexpr std::string_view kBandwidthCheck = "net.bandwidth";

struct RailRates {
  // Its ends are those of the rail, in order.
  LinkSearch search;
  // The probe kept processors busy, so its rates are theirs and not the links'.
  bool processor_bound = false;
  // Tasks that gave no result.
  Trials failures;
  // These have given no flows either.
  std::vector<StarvedTransfer> starved;
};

// One for each rail.
std::vector<RailRates> rail_rates(const RunView& run, const std::vector<Rail>& rails);

}  // namespace muster
