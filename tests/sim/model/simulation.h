// Runs the real engine, checks and judge on a modelled cluster.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tests/sim/model/world.h"

namespace muster {

struct Simulated {
  v1::Record record;
  // The processor time that planning and judging really took, apart from the model's own.
  double coordinator_s = 0;
  // The most that any check took on any rail.
  unsigned pair_rounds = 0;
};

// `only` is as --only takes it; empty means every check. `fingerprinted` may change the inputs.
Simulated simulate(World& world, const std::vector<std::string>& only = {"net"},
                   const std::function<void(v1::Record&)>& fingerprinted = {});

}  // namespace muster
