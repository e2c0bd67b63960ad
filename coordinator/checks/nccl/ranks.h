// Turning GPUs into the tasks of one NCCL communicator.
#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include "coordinator/checks/check.h"
#include "coordinator/checks/gpu/targets.h"
#include "muster/v1/nccl.pb.h"

namespace muster {

using NcclRanks = std::vector<GpuTarget>;

// One rank for each of the job's GPUs on the nodes that still answer and that the others can reach.
NcclRanks job_ranks(const RunView& run);

// Each once, in order.
std::vector<std::string> nodes_of(const NcclRanks& ranks);

// Whether the last try of nccl.allreduce gave no result, so that more work over the same ranks would only hang.
bool nccl_allreduce_broke(const RunView& run);

// Whether two of them are on one GPU. Their rates then say nothing of the hardware.
bool share_a_gpu(const NcclRanks& ranks);

// Whether a variable of the job is given to Muster's ranks.
bool reaches_nccl_ranks(std::string_view name, std::string_view value, bool job_names_plugin);

// One group, ranked in order, with the job's NCCL settings. A lone rank gets none, and so stays in its GPU's worker.
Tasks make_nccl_group(const RunView& run, const NcclRanks& ranks, const google::protobuf::Message& spec,
                      std::chrono::milliseconds deadline, const std::string& name);

// A group of NcclAllReduceTasks, with a deadline that fits the plan.
Tasks make_nccl_allreduce(const RunView& run, const NcclRanks& ranks, const v1::AllReducePlan& plan,
                          const std::string& name);

// What a healthy group may take to load NCCL and connect.
std::chrono::milliseconds nccl_start_allowance(size_t ranks);

// The GPU that a task ran on, for a finding; no part when the fingerprint lacks it.
Part gpu_part_of(const RunView& run, const v1::Task& task);

// report_gpu_failure for one rank of a result that has many, with its GPU named.
void report_rank_failure(const RunView& run, const v1::Trial& trial, ResultDraft& result);

// For a group that is only some of the job's ranks. Since 2.24 NCCL fails where NCCL_ALGO leaves it no algorithm.
void fit_to_part_of_job(const RunView& run, Tasks& group);

}  // namespace muster
