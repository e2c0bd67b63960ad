#include "kernels/mpi/host/hosted_rank.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "common/child_process.h"
#include "common/failure.h"
#include "common/install.h"
#include "kernels/mpi/bundle.h"
#include "kernels/mpi/host/pmix_server.h"
#include "muster/v1/worker.pb.h"

namespace muster {
namespace {

// An agent that was started by mpirun or srun would hand its own job's identity to the rank.
void leave_inherited_job() {
  constexpr auto kPrefixes =
      std::to_array<std::string_view>({"OMPI_", "OPAL_", "ORTE_", "PMIX_", "PMI_", "PRTE_", "SLURM_", "FLUX_"});
  for (const auto& [name, value] : current_environment()) {
    const auto begins = [&variable = name](std::string_view prefix) { return variable.starts_with(prefix); };
    if (std::any_of(kPrefixes.begin(), kPrefixes.end(), begins)) ::unsetenv(name.c_str());
  }
  for (const auto& [name, value] : bundled_mpi_environment()) ::setenv(name.c_str(), value.c_str(), 1);
  ::setenv("HOME", "/", 0);             // Open MPI 5 does not start without one, and a daemon may have none
  ::setenv("PMIX_MCA_gds", "hash", 1);  // no shared-memory files to leave behind
  // Nothing is bound to a core, so the machine's devices need not be walked, which can hang with a driver.
  ::setenv("HWLOC_COMPONENTS", "-pci,-opencl,-cuda,-nvml,-gl,-rsmi,-levelzero,-linuxio", 1);
  ::setenv("HWLOC_PLUGINS_PATH", "/dev/null", 1);
}

void add_settings(const MpiPlacement& placement, Environment& environment) {
  // Open MPI's defaults read a third of a link's rate. A ring of large eager messages reads all of it.
  constexpr const char* kLargeMessage = "16777216";
  const Environment settings{{"pml", "ob1"},
                             {"btl", "self,tcp"},
                             {"coll", "basic,libnbc,self,tuned"},
                             {"osc", "^ucx"},
                             {"btl_tcp_if_include", placement.interface},
                             {"coll_tuned_use_dynamic_rules", "1"},
                             {"coll_tuned_allreduce_algorithm", "4"},
                             {"btl_tcp_eager_limit", kLargeMessage},
                             {"btl_tcp_rndv_eager_limit", kLargeMessage},
                             {"btl_tcp_max_send_size", kLargeMessage},
                             {"mpi_yield_when_idle", placement.yield_when_idle ? "1" : "0"},
                             // Without these Open MPI 4 ignores the server, and each rank is a world of one.
                             {"ess", "pmi"},
                             {"schizo", "^orte"},
                             {"pmix", "^s1,s2,cray,flux,isolated"}};
  for (const auto& [name, value] : settings) environment["OMPI_MCA_" + name] = value;
  if (placement.addresses_on_demand) environment["OMPI_MCA_pmix_base_collect_data"] = "0";
}

}  // namespace

void run_hosted_rank(TaskContext& context, const MpiPlacement& placement, google::protobuf::Message& result) {
  leave_inherited_job();
  const PmixServer server(context, placement.addresses_on_demand);
  Environment environment = current_environment();
  server.introduce(environment);
  add_settings(placement, environment);

  ChildProcess rank(worker_directory() / "muster-mpi-rank", environment, ChildProcess::ProcessGroup::kParents);
  v1::ToWorker request;
  *request.mutable_task() = context.task();
  rank.channel().send(request);
  for (v1::FromWorker reply; rank.channel().receive(reply);) {
    if (reply.outcome().has_failure()) throw TaskError(reply.outcome().failure());
    if (reply.outcome().result().UnpackTo(&result)) return;
  }
  throw TaskError(make_failure(v1::Failure::CRASHED, "the MPI rank " + rank.describe_end()));
}

}  // namespace muster
