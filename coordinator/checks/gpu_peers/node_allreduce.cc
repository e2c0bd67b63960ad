#include "coordinator/checks/gpu_peers/node_allreduce.h"

#include <fmt/core.h>

namespace muster {
namespace {

bool nccl_itself_failed(const v1::Failure& failure) {
  return failure.kind() == v1::Failure::CRASHED || failure.call().starts_with("nccl");
}

// The copies have worked by now, so what is left is NCCL's own needs: settings, and no reason to drain.
void report_allreduce_failure(const RunView& run, const PeerNode& node, ResultDraft& result) {
  const v1::Trial* first = node.allreduces.back().first_failure();
  if (first == nullptr) {
    result.not_measured("the all-reduce did not end");
    return;
  }
  const auto& failure = first->outcome().failure();
  if (!nccl_itself_failed(failure) && failure.kind() != v1::Failure::DEADLINE) {
    report_rank_failure(run, *first, result);
    return;
  }
  const bool repeated = node.allreduces.size() > 1 && !node.allreduces.front().complete();
  result.find({.id = "gpu.p2p_allreduce_failed",
               .severity = nccl_itself_failed(failure) && repeated ? v1::FAIL : v1::ERROR,
               .nodes = {node.node->name()},
               .summary = "the NCCL all-reduce among the node's own GPUs does not finish",
               .evidence = describe(failure),
               .fix = "check the job's NCCL variables and the size of /dev/shm; if it works with NCCL_P2P_DISABLE=1, "
                      "turn off ACS and the IOMMU's translation"});
}

// All its ranks are on this node, whichever of them is at fault.
void report_wrong_sums(const PeerNode& node, ResultDraft& result) {
  for (const auto& attempt : node.allreduces) {
    ResultDraft sums({}, {});
    attempt.report_wrong_results("NCCL", sums);
    for (Finding finding : sums.findings()) {
      finding.nodes = {node.node->name()};
      result.find(std::move(finding));
    }
  }
}

}  // namespace

std::vector<NodeBusbw> judge_node_allreduces(const RunView& run, const std::vector<PeerNode>& nodes) {
  std::vector<NodeBusbw> all;
  std::vector<Rate> measured;
  for (const auto& node : nodes) {
    Rate rate{.node = node.node->name(), .name = "busbw", .unit = "GB/s"};
    rate.kind = fmt::format("{} of {}", node.gpus.size(), node.design());
    rate.conditions = rate.kind;
    for (const auto& each : node.gpus) rate.conditions += fmt::format(", GPU {}", each.gpu->index());
    for (const auto& variable : run.inputs().env()) {
      if (variable.name().starts_with("NCCL_"))
        rate.conditions += fmt::format(", {}={}", variable.name(), variable.value());
    }
    for (const auto& attempt : node.allreduces) {
      if (attempt.complete()) rate.attempts.push_back(attempt.busbw(attempt.samples()[0]));
    }
    if (!rate.attempts.empty()) measured.push_back(rate);
    all.push_back({.rate = std::move(rate)});
  }
  const auto judged = judge_rates(run, kGpuP2p, measured);
  auto next = judged.begin();
  for (auto& each : all) {
    if (!each.rate.attempts.empty()) each.judged = *next++;
  }
  return all;
}

Tasks plan_node_allreduce(const RunView& run, const PeerNode& node, const NodeBusbw& busbw) {
  if (!node.allreduces.empty()) {
    const v1::Trial* failed = node.allreduces.back().first_failure();
    const bool again = failed != nullptr ? nccl_itself_failed(failed->outcome().failure()) : busbw.judged.wants_retest;
    if (!again || node.allreduces.size() > 1) return {};
  }
  v1::AllReducePlan plan;
  plan.add_precisions(v1::FP32);
  plan.set_measure_ms(run.thorough() ? 1000 : 150);
  plan.set_max_mib(run.thorough() ? 1024 : 256);
  plan.set_seed(seed_for(run, kGpuP2p, node.allreduces.size()));
  Tasks ranks = make_nccl_allreduce(run, node.gpus, plan, node.node->name());
  fit_to_part_of_job(run, ranks);
  return ranks;
}

void report_node_allreduce(const RunView& run, const PeerNode& node, const NodeBusbw& busbw, ResultDraft& result) {
  if (node.allreduces.empty()) return;
  report_wrong_sums(node, result);
  if (!node.allreduces.back().complete()) {
    report_allreduce_failure(run, node, result);
    return;
  }
  result.note(node.allreduces.back().description());
  report_rate(result, busbw.rate, busbw.judged,
              {.id = "gpu.p2p_slow_allreduce",
               .nodes = {node.node->name()},
               .summary = "the NCCL all-reduce among the node's own GPUs is slow",
               .fix = "compare its NCCL release and transport, its fabric manager, and its ACS and IOMMU settings with "
                      "the other nodes'",
               .explained_by = {"gpu.p2p_slow_gpu", "gpu.p2p_slow_link", "gpu.p2p_slow_node", "gpu.slow"}});
}

}  // namespace muster
