#pragma once

#include "common/child_process.h"
#include "kernels/runtime/worker.h"

namespace muster {

// The PMIx server for this node's rank of the task's group, which lets MPI start with no mpirun and no ssh.
// Its fences travel by the task's all-gather. A process can have one, once.
class PmixServer {
 public:
  // With `addresses_on_demand` the rank must fence without collecting, and asks for each peer's data as it needs it.
  PmixServer(TaskContext& context, bool addresses_on_demand);

  // Adds what the rank needs to find this server.
  void introduce(Environment& environment) const;

 private:
  void register_job() const;

  const v1::Group& group_;
};

}  // namespace muster
