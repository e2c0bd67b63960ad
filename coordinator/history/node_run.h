// One node's part of a judged run.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "coordinator/checks/run_view.h"

namespace muster {

struct NodeRun {
  struct OfCheck {
    std::vector<const v1::Result*> results;
    // Those that blame the node. One that blames many names only this one here, or a fleet would store N lists of N.
    std::vector<v1::Finding> findings;
  };

  const v1::Record& record;
  const RunView& run;
  const v1::Node& node;
  // When the run ended.
  int64_t ended = 0;
  // It was shared with other jobs.
  bool shared = false;
  // The indices of the GPUs that could take load.
  std::vector<uint32_t> free_gpus;
  std::map<std::string, OfCheck> checks;
};

// For each node but those that another run held, or that were named twice.
std::vector<NodeRun> split_by_node(const v1::Record& record, const RunView& run);

}  // namespace muster
