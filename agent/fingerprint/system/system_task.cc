#include <gnu/libc-version.h>
#include <sched.h>
#include <sys/utsname.h>

#include <cstdlib>

#include "agent/fingerprint/gpu/bus.h"
#include "agent/fingerprint/rdma/nccl_settings.h"
#include "agent/fingerprint/rdma/rdma.h"
#include "agent/fingerprint/system/collectors.h"
#include "common/install.h"
#include "common/text.h"
#include "kernels/runtime/worker.h"

namespace muster {
namespace {

// What no file tells.
void read_own_process(v1::Fingerprint& facts) {
  if (utsname system{}; ::uname(&system) == 0) {
    facts.mutable_os()->set_hostname(printable(system.nodename));
    facts.mutable_os()->set_kernel(printable(system.release));
    facts.mutable_os()->set_architecture(printable(system.machine));
  }
  facts.mutable_os()->set_glibc(::gnu_get_libc_version());
  cpu_set_t usable;
  const bool known = ::sched_getaffinity(0, sizeof usable, &usable) == 0;
  facts.mutable_cpu()->set_usable_threads(known ? CPU_COUNT(&usable) : facts.cpu().threads());
  // Under cgroup v2, a pod with no API token has no file that tells.
  if (facts.os().container().empty() && std::getenv("KUBERNETES_SERVICE_HOST") != nullptr)
    facts.mutable_os()->set_container("kubernetes");
  for (const char* name : {"CUDA_VISIBLE_DEVICES", "NVIDIA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "SLURM_JOB_GPUS",
                           "SLURM_STEP_GPUS", "MUSTER_SEES_ALL_GPUS"}) {
    const char* value = std::getenv(name);
    if (value == nullptr) continue;
    auto& variable = *facts.add_variables();
    variable.set_name(name);
    variable.set_value(printable(value));
  }
  facts.set_muster_version(std::string(muster_version()));
  auto& own_mpi = *facts.add_libraries();
  own_mpi.set_name("muster-mpi");
  own_mpi.set_version(MUSTER_MPI_VERSION);
  own_mpi.set_path(printable((worker_directory() / "muster-mpi-rank").string()));
}

v1::Fingerprint read_system(const v1::ReadSystemTask& /*task*/, TaskContext& /*context*/) {
  v1::Fingerprint facts;
  for (const auto collect :
       {read_operating_system, read_cpu, read_memory, read_limits, read_interfaces, read_gpu_bus, read_rdma}) {
    collect("/", facts);
  }
  read_own_process(facts);
  read_nccl_settings("/", current_environment(), facts);
  return facts;
}

const TaskHandler kReadSystemHandler(read_system);

}  // namespace
}  // namespace muster
