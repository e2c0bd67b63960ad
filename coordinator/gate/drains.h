#pragma once

#include <cstddef>

#include "coordinator/gate/gate.h"
#include "coordinator/gate/ruling.h"

namespace muster {

// Drains as many of them as the cap allows, and leaves alone those that are out of service already. Returns how many
// of them no job will start on afterwards.
size_t drain_within_cap(const Gate& gate, const FaultsByNode& culprits);

}  // namespace muster
