#pragma once

#include <map>
#include <optional>
#include <string>

#include "coordinator/checks/assessment.h"
#include "coordinator/checks/run_view.h"

namespace muster {

// The scheduler's count, else --expect-gpus, else the policy's.
std::optional<unsigned> expected_gpus(const RunView& run, const v1::Node& node);

// By node: the finding for one that has fewer GPUs than expected or, with no expectation, than its peers.
// A GPU that is there and does not work counts here, since it has a finding of its own.
std::map<std::string, Finding> find_missing_gpus(const RunView& run);

}  // namespace muster
