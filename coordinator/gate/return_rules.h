// When a node that Muster drained may come back.
#pragma once

#include <optional>
#include <string>

#include "coordinator/gate/drain_reason.h"
#include "coordinator/gate/slurm/slurm_text.h"
#include "muster/v1/history.pb.h"

namespace muster {

// Empty when it may.
std::string why_it_stays_drained(const SlurmNode& node, const DrainReason& reason, const v1::NodeStanding& standing);

// One that is stored, or that a later pass has replaced. `past` is the node's own, since the drain.
std::optional<NodeFault> wrong_value_since_drain(const v1::NodeStanding& standing, const v1::Past& past);

}  // namespace muster
