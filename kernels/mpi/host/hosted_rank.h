#pragma once

#include <google/protobuf/message.h>

#include <string>

#include "kernels/runtime/worker.h"

namespace muster {

struct MpiPlacement {
  std::string interface;
  bool yield_when_idle = false;
  bool addresses_on_demand = false;
};

// Starts this node's rank of the task's group, has it run the task, and unpacks its result.
void run_hosted_rank(TaskContext& context, const MpiPlacement& placement, google::protobuf::Message& result);

}  // namespace muster
