#include <algorithm>
#include <vector>

#include "common/numbers.h"
#include "kernels/collective/timed_allreduce.h"
#include "kernels/gpu/nccl/communicator.h"
#include "kernels/gpu/nccl/nccl_backend.h"
#include "kernels/runtime/worker.h"
#include "muster/v1/nccl.pb.h"

namespace muster {
namespace {

v1::AllReduceReport measure_nccl_allreduce(const v1::NcclAllReduceTask& task, TaskContext& context) {
  Communicator communicator(context, task.time_sliced());
  std::vector<v1::AllReduceSample> samples;
  for (const int value : task.plan().precisions()) {
    const auto precision = static_cast<v1::Precision>(value);
    const auto type = nccl_type(precision);
    if (!type || !communicator.all_ranks_have(*type)) continue;
    NcclBackend backend(communicator, *type, std::max(task.plan().max_mib(), 1U) * kMebibyte);
    samples.emplace_back(time_allreduce(backend, task.plan())).set_precision(precision);
  }
  auto report = describe_rank(communicator, context.task());
  for (auto& sample : samples) {
    if (report.rank() != 0) sample.clear_smaller();
  }
  report.mutable_samples()->Add(samples.begin(), samples.end());
  return report;
}

const TaskHandler kNcclAllReduceHandler(measure_nccl_allreduce);

}  // namespace
}  // namespace muster
