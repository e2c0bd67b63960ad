#include "coordinator/history/node_run.h"

#include <unordered_map>

#include "coordinator/checks/gpu/targets.h"
#include "coordinator/history/timestamps.h"

namespace muster {

std::vector<NodeRun> split_by_node(const v1::Record& record, const RunView& run) {
  const int64_t ended = unix_seconds(record.inputs().started()) + static_cast<int64_t>(record.evidence().seconds());
  std::vector<NodeRun> all;
  std::unordered_map<std::string_view, size_t> places;
  for (const auto& node : record.nodes()) {
    if (node.absence().kind() == v1::Absence::BUSY || node.absence().kind() == v1::Absence::DUPLICATE) continue;
    places[node.name()] = all.size();
    all.push_back({.record = record, .run = run, .node = node, .ended = ended});
  }
  const auto with = [&](const std::string& name, const auto& change) {
    if (const auto place = places.find(name); place != places.end()) change(all[place->second]);
  };
  for (const auto& allocation : record.inputs().allocations())
    with(allocation.node(), [&](NodeRun& own) { own.shared = allocation.shared(); });
  for (const auto& target : gpu_targets(run))
    with(target.node->name(), [&](NodeRun& own) { own.free_gpus.push_back(target.gpu->index()); });
  for (const auto& result : record.results()) {
    for (const auto& name : result.nodes())
      with(name, [&](NodeRun& own) { own.checks[result.check()].results.push_back(&result); });
  }
  for (const auto& finding : record.findings()) {
    constexpr int kMostNames = 16;
    v1::Finding brief = finding;
    for (const auto& name : finding.nodes()) {
      if (finding.nodes_size() > kMostNames) brief.mutable_nodes()->Assign(&name, &name + 1);
      with(name, [&](NodeRun& own) { own.checks[finding.check()].findings.push_back(brief); });
    }
  }
  return all;
}

}  // namespace muster
