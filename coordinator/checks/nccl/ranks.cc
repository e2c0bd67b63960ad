#include "coordinator/checks/nccl/ranks.h"

#include <algorithm>
#include <set>

#include "common/job_variables.h"
#include "common/text.h"
#include "coordinator/checks/collective/allreduce.h"
#include "coordinator/checks/gpu_load/cuda_failure.h"
#include "coordinator/checks/net/nccl_settings.h"
#include "coordinator/checks/net/reachable.h"
#include "coordinator/checks/rdma/verbs_ports.h"

namespace muster {
namespace {

bool on_one_network_stack(const NcclRanks& ranks) {
  const std::string first = network_stack_of(*ranks.front().node);
  return std::all_of(ranks.begin(), ranks.end(),
                     [&](const GpuTarget& rank) { return network_stack_of(*rank.node) == first; });
}

// NVLS needs three GPUs of a node, and NVLSTree and CollNet need several nodes. Rings and trees work anywhere.
bool needs_whole_job(const std::string& algorithms) {
  const auto mentions = [&](std::string_view word) { return algorithms.find(word) != std::string::npos; };
  if (algorithms.starts_with('^') || !(mentions("nvls") || mentions("collnet"))) return false;
  const auto works_anywhere = [](const std::string& name) { return name == "ring" || name == "tree"; };
  return mentions(":") || std::ranges::none_of(split(algorithms, ","), works_anywhere);
}

}  // namespace

NcclRanks job_ranks(const RunView& run) {
  const Nodes nodes = nodes_for_collectives(run);
  std::set<const v1::Node*> taking_part(nodes.begin(), nodes.end());
  for (const auto* node : nodes_off_a_working_rail(run)) taking_part.erase(node);
  NcclRanks ranks = gpu_targets(run);
  std::erase_if(ranks, [&](const GpuTarget& rank) { return !taking_part.contains(rank.node); });
  return ranks;
}

std::vector<std::string> nodes_of(const NcclRanks& ranks) {
  std::vector<std::string> nodes;
  for (const auto& rank : ranks) {
    if (nodes.empty() || nodes.back() != rank.node->name()) nodes.push_back(rank.node->name());
  }
  return nodes;
}

bool nccl_allreduce_broke(const RunView& run) {
  const auto tries = by_round(run.trials("nccl.allreduce"));
  return !tries.empty() && std::any_of(tries.back().begin(), tries.back().end(),
                                       [](const v1::Trial* trial) { return trial->outcome().has_failure(); });
}

bool share_a_gpu(const NcclRanks& ranks) {
  std::set<std::string_view> gpus;
  for (const auto& rank : ranks) gpus.insert(rank.uuid);
  return gpus.size() < ranks.size();
}

bool reaches_nccl_ranks(std::string_view name, std::string_view value, bool job_names_plugin) {
  // The plugin is code, and so is withheld. NCCL would then fail for lack of the network that it brings.
  if (name == "NCCL_NET" && job_names_plugin) return lower(value) == "ib" || lower(value) == "socket";
  return name.starts_with("NCCL_") && is_allowed_job_variable(name);
}

Tasks make_nccl_group(const RunView& run, const NcclRanks& ranks, const google::protobuf::Message& spec,
                      std::chrono::milliseconds deadline, const std::string& name) {
  const bool sharing = share_a_gpu(ranks);
  const bool loopback = sharing && on_one_network_stack(ranks);
  const bool names_plugin = std::ranges::count(run.inputs().job().env(), "NCCL_NET_PLUGIN", &v1::Variable::name) > 0;
  Tasks tasks;
  for (const auto& rank : ranks) {
    auto& task = tasks.emplace_back(make_gpu_task(rank, spec, deadline));
    if (ranks.size() == 1) break;
    if (loopback) {
      set_variable(task, "NCCL_SOCKET_IFNAME", "lo");
      set_variable(task, "NCCL_IB_DISABLE", "1");
    }
    for (const auto& variable : run.inputs().env()) {
      if (reaches_nccl_ranks(variable.name(), variable.value(), names_plugin))
        set_variable(task, variable.name(), variable.value());
    }
    // NCCL refuses two ranks on one GPU unless it takes them for different hosts.
    if (sharing) set_variable(task, "NCCL_HOSTID", rank.node->name());
  }
  form_group(tasks, name);
  return tasks;
}

Tasks make_nccl_allreduce(const RunView& run, const NcclRanks& ranks, const v1::AllReducePlan& plan,
                          const std::string& name) {
  v1::NcclAllReduceTask spec;
  *spec.mutable_plan() = plan;
  spec.set_time_sliced(share_a_gpu(ranks));
  // Finding the message size may take as long as measuring it, and a slow link more.
  const std::chrono::milliseconds measuring(int64_t{3} * plan.measure_ms() * plan.precisions_size());
  return make_nccl_group(run, ranks, spec, nccl_start_allowance(ranks.size()) + measuring, name);
}

void fit_to_part_of_job(const RunView& run, Tasks& group) {
  const auto lacks_algorithm = [&](const v1::Task& task) {
    return needs_whole_job(lower(nccl_setting(run, run.node(task.node()), "NCCL_ALGO").value_or("")));
  };
  if (std::ranges::none_of(group, lacks_algorithm)) return;
  for (auto& task : group) set_variable(task, "NCCL_ALGO", "Ring");
}

std::chrono::milliseconds nccl_start_allowance(size_t ranks) {
  return std::min<std::chrono::milliseconds>(std::chrono::milliseconds(18000 + 20 * ranks), std::chrono::minutes(30));
}

Part gpu_part_of(const RunView& run, const v1::Task& task) {
  for (const auto& gpu : run.node(task.node()).fingerprint().gpus()) {
    if (task.gpus_size() == 1 && gpu.uuid() == task.gpus(0)) return part_of(gpu);
  }
  return {};
}

void report_rank_failure(const RunView& run, const v1::Trial& trial, ResultDraft& result) {
  ResultDraft of_gpu({}, gpu_part_of(run, trial.task()));
  report_gpu_failure(of_gpu, trial);
  for (const auto& finding : of_gpu.findings()) result.find(finding);
}

}  // namespace muster
