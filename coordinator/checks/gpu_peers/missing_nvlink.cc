#include "coordinator/checks/gpu_peers/missing_nvlink.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "coordinator/checks/gpu/health_history.h"
#include "coordinator/checks/gpu/nvlink_models.h"

namespace muster {
namespace {

// From Ampere on a board joins all its GPUs. A guest may have been given GPUs without their links.
bool is_on_full_mesh(const GpuTarget& target) {
  return target.gpu->compute_major() >= 8 && nvlink_rate(*target.gpu) &&
         !target.node->fingerprint().os().virtual_machine();
}

// The GPU that is at one end of all of several pairs; else none.
Part end_of_all(const PeerNode& node, const std::vector<const PeerPath*>& paths) {
  const auto is_in_all = [&](unsigned gpu) {
    return std::ranges::all_of(paths, [&](const PeerPath* path) { return path->from == gpu || path->to == gpu; });
  };
  const PeerPath& first = *paths.front();
  if (is_in_all(first.from) == is_in_all(first.to)) return {};
  return part_of(*node.gpus[is_in_all(first.from) ? first.from : first.to].gpu);
}

}  // namespace

void report_missing_nvlink(const RunView& run, const PeerNode& node, const PeerPaths& paths, ResultDraft& result) {
  if (std::ranges::all_of(paths, &PeerPath::nvlink)) return;
  const auto& histories = run.remembered(gpu_histories);
  const auto links_to_switch = [&](const GpuTarget& target) {
    const auto history = histories.find(target.uuid);
    return history != histories.end() && history->second.settings.nvlinks_to_switch() && !target.gpu->virtual_gpu();
  };
  // Behind NVSwitches the driver never falls back to PCIe: a failure shows as no peer access.
  const auto switched_gpu = std::ranges::find_if(node.gpus, links_to_switch);
  const bool switched = switched_gpu != node.gpus.end();
  const auto should_have_links = [&](unsigned end) {
    return switched ? node.gpus[end].gpu->model() == switched_gpu->gpu->model() : is_on_full_mesh(node.gpus[end]);
  };
  std::vector<const PeerPath*> missing;
  for (const auto& path : paths) {
    const bool lacks_them = switched ? path.rate.name == "staged" : !path.nvlink;
    if (lacks_them && should_have_links(path.from) && should_have_links(path.to)) missing.push_back(&path);
  }
  if (missing.empty()) return;
  const PeerPath& first = *missing.front();
  result.find(
      {.id = "gpu.p2p_no_nvlink",
       .severity = switched ? v1::FAIL : v1::WARN,
       .nodes = {node.node->name()},
       .part = end_of_all(node, missing),
       .summary = "copies between GPUs do not go over NVLink",
       .evidence = fmt::format("{} of {} paths, as from GPU {} to GPU {}, though {}", missing.size(), paths.size(),
                               node.gpus[first.from].gpu->index(), node.gpus[first.to].gpu->index(),
                               switched ? "the node has NVSwitches" : "boards of this model link all GPUs"),
       .fix = "read `nvidia-smi topo -p2p n` and the fabric manager's log, then reset the GPUs or reboot",
       .action = switched ? v1::DRAIN : v1::FIX,
       .explained_by = {"gpu.nvlink_down", "gpu.fabric_"}});
}

}  // namespace muster
