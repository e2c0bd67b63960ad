#pragma once

#include <vector>

#include "muster/v1/record.pb.h"

namespace muster {

// A round's trials, as the parts that run one after another so that no more than `most_pairs` load the fabric at once.
// Each part has pairs of one rail; what is no pair's load goes with the first. With 0 the round is one part.
std::vector<std::vector<v1::Trial*>> waves_of(const std::vector<v1::Trial*>& trials, size_t most_pairs);

}  // namespace muster
