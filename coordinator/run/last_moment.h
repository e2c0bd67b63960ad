#pragma once

#include <algorithm>
#include <cmath>

#include "muster/v1/record.pb.h"

namespace muster {

// In seconds from the run's start. A large run stops early, since planning the rest, judging and writing take time too.
inline double last_moment_for_tasks(const v1::Record& record) {
  constexpr double kSecondsForEachPart = 0.5e-3;
  double parts = 0;
  for (const auto& node : record.nodes()) parts += 1 + node.fingerprint().gpus_size();
  const double timeout_s = record.inputs().timeout_s();
  return timeout_s - std::min(std::floor(parts * kSecondsForEachPart), timeout_s / 2);
}

}  // namespace muster
