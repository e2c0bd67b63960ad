#include "coordinator/run/nodes_in_use.h"

#include <fmt/core.h>

#include <map>

#include "coordinator/checks/gpu/availability.h"
#include "coordinator/checks/gpu/health_history.h"
#include "coordinator/checks/gpu/selection.h"

namespace muster {
namespace {

// The first busy one of each node that has any.
std::map<std::string, unsigned> gpus_in_use(const RunView& run) {
  std::map<std::string, unsigned> by_node;
  if (!loads_gpus(run)) return by_node;
  for (const auto* node : run.live_nodes()) {
    for (const auto* gpu : select_gpus(run, *node).gpus) {
      if (state_of(*node, *gpu) == GpuState::kBusy) by_node.emplace(node->name(), gpu->index());
    }
  }
  return by_node;
}

}  // namespace

void leave_out_nodes_in_use(v1::Record& record) {
  if (!record.inputs().skip_busy()) return;
  const auto in_use = gpus_in_use(RunView(record));
  for (auto& node : *record.mutable_nodes()) {
    const auto found = in_use.find(node.name());
    if (found == in_use.end()) continue;
    node.clear_fingerprint();
    node.mutable_absence()->set_kind(v1::Absence::BUSY);
    node.mutable_absence()->set_detail(fmt::format("a job is using GPU {}", found->second));
  }
}

}  // namespace muster
