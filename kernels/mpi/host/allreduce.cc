#include "kernels/mpi/host/hosted_rank.h"
#include "muster/v1/mpi.pb.h"

namespace muster {
namespace {

v1::AllReduceReport host_allreduce(const v1::MpiAllReduceTask& task, TaskContext& context) {
  v1::AllReduceReport report;
  const MpiPlacement placement{.interface = task.interface(),
                               .yield_when_idle = task.yield_when_idle(),
                               .addresses_on_demand = task.addresses_on_demand()};
  run_hosted_rank(context, placement, report);
  return report;
}

const TaskHandler kHostAllReduceHandler(host_allreduce);

}  // namespace
}  // namespace muster
