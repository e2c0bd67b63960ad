// The rates between pairs of nodes. Results have only each node's best, so these come from the evidence.
#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "muster/v1/record.pb.h"

namespace muster {

struct PairRates {
  std::string check;
  std::string rail;
  // In GB/s, the best of each direction's attempts, by the sender's and the receiver's place among the record's nodes.
  std::map<std::pair<int, int>, double> rates;
};

// One for each check and rail.
std::vector<PairRates> pair_rates(const v1::Record& record);

}  // namespace muster
