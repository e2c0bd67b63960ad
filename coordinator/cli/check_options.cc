#include "coordinator/cli/check_options.h"

#include <algorithm>

#include "common/text.h"
#include "coordinator/checks/deep/real_paddle.h"
#include "coordinator/cli/delivery.h"
#include "coordinator/cli/run_options.h"
#include "coordinator/inputs/check_selection.h"

namespace muster {

Flags check_flags() {
  return Flags{{"level", "quick|standard|soak", "Seconds (the default), minutes, or --duration"},
               {"duration", "DURATION", "How long a soak lasts (default 1h)"},
               {"only", "LIST", "Check ids or families to run: env, host, gpu, net, mpi, nccl, amp, launch"},
               {"skip", "LIST", "Check ids or families to leave out"},
               {"deep", "", "Also run the job's own Paddle: run_check(), then a real launch of a small job"},
               {"expect-gpus", "N", "Every node must have N working GPUs"}} +
         job_flags() + Flags{{"topology", "FILE", "Slurm's topology.conf"}} + judging_flags() + report_flags() +
         Flags{{"record", "FILE", "Also save the JSON record, and keep it current during a long run"},
               {"history", "FILE", "Hold rates against the earlier runs in this file, and add this one"}};
}

void choose_checks(const Settings& settings, v1::Inputs& inputs) {
  auto only = settings.list("only");
  auto skip = settings.list("skip");
  for (const std::string_view id : {kRunCheckId, kRealJobId}) {
    if (inputs.deep()) continue;
    if (std::ranges::any_of(only, [&](const std::string& word) { return lower(word) == id; }))
      settings.refuse("only", std::string(id) + " runs the job's own Paddle, so it needs --deep");
    skip.emplace_back(id);
  }
  auto ids = select_checks(only, skip, inputs.level());
  // A count that was asked for is checked, whatever else was left out.
  const bool counts_gpus = inputs.has_expect_gpus() || inputs.policy().has_expect_gpus();
  if (counts_gpus && std::find(ids.begin(), ids.end(), "gpu.inventory") == ids.end())
    ids.insert(ids.begin(), "gpu.inventory");
  inputs.mutable_checks()->Add(ids.begin(), ids.end());
}

}  // namespace muster
