// What follows from the part of each node that a scheduler gave to the job.
#pragma once

#include <string_view>

#include "coordinator/checks/run_view.h"

namespace muster {

// Null when no scheduler said.
const v1::Allocation* allocation_of(const RunView& run, const v1::Node& node);

// False with MIG, whose instances a scheduler counts and numbers as GPUs.
bool is_numbered_as_by_scheduler(const v1::Node& node);

// Whether the check would saturate the CPUs, memory or network that other jobs use, and so must not run.
bool would_disturb_other_jobs(const v1::Inputs& inputs, std::string_view check);

// Other jobs slow a healthy part down, so on their nodes a low rate earns a WARN at most.
void excuse_rate_beside_other_jobs(const v1::Inputs& inputs, v1::Finding& finding);

}  // namespace muster
