// Paths that should be NVLink and are not. Their rates agree with each other, so no comparison finds them.
#pragma once

#include <map>
#include <string>

#include "coordinator/checks/gpu/health_history.h"
#include "coordinator/checks/gpu_peers/paths.h"

namespace muster {

void report_missing_nvlink(const PeerNode& node, const PeerPaths& paths,
                           const std::map<std::string, GpuHistory>& histories, ResultDraft& result);

}  // namespace muster
