// Paths that should be NVLink and are not. Their rates agree with each other, so no comparison finds them.
#pragma once

#include "coordinator/checks/gpu_peers/paths.h"

namespace muster {

void report_missing_nvlink(const RunView& run, const PeerNode& node, const PeerPaths& paths, ResultDraft& result);

}  // namespace muster
