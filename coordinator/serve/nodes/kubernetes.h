#pragma once

#include "coordinator/serve/nodes/scheduler.h"

namespace muster {

// A node is idle while no pod that asks for a GPU is on it, or nominated for it. Throws InputError outside a pod.
Scheduler kubernetes_scheduler(const Settings& settings);

}  // namespace muster
