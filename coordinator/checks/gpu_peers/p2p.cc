#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <set>

#include "common/text.h"
#include "coordinator/checks/gpu_load/cuda_failure.h"
#include "coordinator/checks/gpu_load/loaded_gpu.h"
#include "coordinator/checks/gpu_peers/missing_nvlink.h"
#include "coordinator/checks/gpu_peers/node_allreduce.h"
#include "coordinator/checks/gpu_peers/paths.h"

namespace muster {
namespace {

std::vector<v1::PeerCopy> wrong_copies(const PeerNode& node) {
  std::vector<v1::PeerCopy> wrong;
  for (const auto& report : results_in<v1::PeerCopyReport>(node.copies)) {
    std::copy_if(report.copies().begin(), report.copies().end(), std::back_inserter(wrong), [&](const auto& copy) {
      return copy.has_wrong() && std::max(copy.from(), copy.to()) < node.gpus.size();
    });
  }
  return wrong;
}

bool copies_broke(const PeerNode& node) {
  return results_in<v1::PeerCopyReport>(node.copies).size() < node.copies.size() || !wrong_copies(node).empty();
}

v1::Task peer_copy_task(const RunView& run, const PeerNode& node) {
  v1::PeerCopyTask spec = plan_peer_copies(node.gpus.size(), /*alone=*/!node.copies.empty());
  spec.set_mib(run.thorough() ? 256 : 64);
  spec.set_seed(seed_for(run, "gpu.p2p copies", node.copies.size()));
  v1::Task task = make_task(node.node->name(), spec, std::chrono::seconds(run.thorough() ? 120 : 40));
  for (const auto& gpu : node.gpus) task.add_gpus(gpu.uuid);
  return task;
}

// A node does one thing in a round. A retest can raise what is expected of other nodes, so theirs may come later.
Tasks next_p2p(const RunView& run, unsigned /*round*/) {
  const auto nodes = peer_nodes(run);
  const auto paths = judge_paths(run, nodes);
  const auto busbw = judge_node_allreduces(run, nodes);
  Tasks tasks;
  for (size_t i = 0; i < nodes.size(); ++i) {
    const PeerNode& node = nodes[i];
    if (node.node->has_absence() || copies_broke(node)) continue;
    const bool slow = std::any_of(paths[i].begin(), paths[i].end(), [](const PeerPath& path) { return path.slow(); });
    if (node.copies.empty() || (slow && node.copies.size() == 1)) {
      tasks.push_back(peer_copy_task(run, node));
    } else {
      const Tasks ranks = plan_node_allreduce(run, node, busbw[i]);
      tasks.insert(tasks.end(), ranks.begin(), ranks.end());
    }
  }
  return tasks;
}

// The GPU that is at one end of every wrong copy, or both ends where there is only one pair; else none.
Part common_ends(const PeerNode& node, const std::vector<v1::PeerCopy>& wrong) {
  std::set<unsigned> ends = {wrong.front().from(), wrong.front().to()};
  for (const auto& copy : wrong)
    std::erase_if(ends, [&](unsigned end) { return end != copy.from() && end != copy.to(); });
  if (ends.empty()) return {};
  Part part = part_of(*node.gpus[*ends.begin()].gpu);
  if (ends.size() > 1) part.component += " to " + part_of(*node.gpus[*ends.rbegin()].gpu).component;
  return part;
}

void report_wrong_copies(const PeerNode& node, ResultDraft& result) {
  const auto wrong = wrong_copies(node);
  if (wrong.empty()) return;
  const v1::PeerCopy& first = wrong.front();
  const Part part = common_ends(node, wrong);
  // An IOMMU or ACS that misroutes peer traffic loses whole copies, where broken hardware flips a few bits.
  const bool misrouted = !first.native_atomics() && first.peer_access() && first.wrong().count() > 100000;
  result.find({.id = "gpu.p2p_wrong_copy",
               .nodes = {node.node->name()},
               .part = part,
               .summary = "copies between GPUs arrive damaged",
               .evidence = fmt::format("from GPU {} to GPU {}, {} was {} and not {} ({}); {} affected",
                                       node.gpus[first.from()].gpu->index(), node.gpus[first.to()].gpu->index(),
                                       first.wrong().place(), first.wrong().found(), first.wrong().expected(),
                                       count_of(first.wrong().count(), "wrong word"), count_of(wrong.size(), "path")),
               .fix = misrouted ? "turn off ACS and the IOMMU's translation, or set NCCL_P2P_DISABLE=1"
                                : "reseat the GPU and its NVLink bridge, and replace the part if the fault returns",
               .action = misrouted ? v1::FIX : v1::DRAIN,
               .explained_by = {"gpu.wrong_memory"}});
}

void skip_nodes_without_peers(const RunView& run, const std::vector<PeerNode>& tested, Assessment& out) {
  std::set<std::string_view> names;
  for (const auto& each : tested) names.insert(each.node->name());
  auto others = nodes_of(gpu_targets(run));
  std::erase_if(others, [&](const std::string& name) { return names.contains(name); });
  if (!others.empty()) out.add(others).skip("fewer than two whole GPUs of its own");
}

void assess_p2p(const RunView& run, Assessment& out) {
  const auto nodes = peer_nodes(run);
  const auto paths = judge_paths(run, nodes);
  const auto busbw = judge_node_allreduces(run, nodes);
  for (size_t i = 0; i < nodes.size(); ++i) {
    const PeerNode& node = nodes[i];
    auto& result = out.add({node.node->name()});
    for (const auto* trial : node.copies) {
      if (!result_of<v1::PeerCopyReport>(*trial)) report_gpu_failure(result, *trial);
    }
    if (node.allreduces.empty() && node.node->has_absence()) result.not_measured("its agent was lost");
    report_wrong_copies(node, result);
    report_missing_nvlink(run, node, paths[i], result);
    report_paths(node, paths[i], result);
    report_node_allreduce(run, node, busbw[i], result);
  }
  skip_nodes_without_peers(run, nodes, out);
  report_untested_gpus(run, out);
}

const CheckRegistration kP2pCheck(
    {.id = kGpuP2p,
     .purpose = "copies and an NCCL all-reduce among each node's GPUs are right, and fast",
     .stage = Stage::kGpuPeers,
     .needs = "gpu.inventory",
     .next = next_p2p,
     .assess = assess_p2p});

}  // namespace
}  // namespace muster
