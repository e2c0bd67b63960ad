#pragma once

#include <optional>

#include "muster/v1/gpu_facts.pb.h"

namespace muster {

// What the GPU's NVLinks carry in one direction, in GB/s. Empty for a model that may come without them.
std::optional<double> nvlink_rate(const v1::Gpu& gpu);

}  // namespace muster
