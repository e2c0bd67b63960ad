#include "coordinator/checks/allocation.h"

#include <algorithm>
#include <array>

#include "coordinator/checks/check.h"

namespace muster {
namespace {

using AllocationsByNode = std::unordered_map<std::string_view, const v1::Allocation*>;

constexpr std::array kSaturatingStages{Stage::kHostMemory, Stage::kLinks, Stage::kRdmaLinks, Stage::kNcclLinks,
                                       Stage::kMpi};
// Within one node these stay on the paths between the job's own GPUs.
constexpr std::array kSaturatingBetweenNodes{Stage::kNccl, Stage::kTraining};
// The one load of a stage that otherwise only reads and connects.
constexpr std::string_view kAdapterLoopback = "net.verbs_loopback";
// Of the checks that are left. They are the starts of ids.
constexpr auto kRateFindings = std::to_array<std::string_view>(
    {"gpu.slow", "gpu.fading", "gpu.p2p_slow", "allreduce.slow", "allreduce.fades", "amp.straggler"});

AllocationsByNode index_allocations(const RunView& run) {
  AllocationsByNode index;
  for (const auto& allocation : run.inputs().allocations()) index.emplace(allocation.node(), &allocation);
  return index;
}

}  // namespace

const v1::Allocation* allocation_of(const RunView& run, const v1::Node& node) {
  if (run.inputs().allocations().empty()) return nullptr;
  const auto& index = run.remembered(index_allocations);
  const auto found = index.find(node.name());
  return found == index.end() ? nullptr : found->second;
}

bool is_numbered_as_by_scheduler(const v1::Node& node) {
  return std::ranges::none_of(node.fingerprint().gpus(), &v1::Gpu::mig_enabled);
}

bool would_disturb_other_jobs(const v1::Inputs& inputs, std::string_view check) {
  const Check* known = find_check(check);
  const auto is_among = [&](const auto& stages) {
    return known != nullptr && std::ranges::count(stages, known->stage) > 0;
  };
  const bool saturates = check == kAdapterLoopback || is_among(kSaturatingStages) ||
                         (inputs.allocations_size() > 1 && is_among(kSaturatingBetweenNodes));
  return saturates && std::ranges::any_of(inputs.allocations(), &v1::Allocation::shared);
}

void excuse_rate_beside_other_jobs(const v1::Inputs& inputs, v1::Finding& finding) {
  const auto starts_id = [&](std::string_view start) { return finding.id().starts_with(start); };
  if (finding.severity() != v1::FAIL || std::ranges::none_of(kRateFindings, starts_id)) return;
  const auto is_excuse = [&](const v1::Allocation& allocation) {
    return allocation.shared() &&
           (finding.nodes().empty() || std::ranges::count(finding.nodes(), allocation.node()) > 0);
  };
  if (std::ranges::none_of(inputs.allocations(), is_excuse)) return;
  finding.set_severity(v1::WARN);
  finding.mutable_evidence()->append("; other jobs share the node, and may be the cause");
}

}  // namespace muster
