#include "coordinator/checks/host/machines.h"

#include <set>

namespace muster {

std::map<std::string, const v1::Node*> machine_testers(const RunView& run, std::string_view check) {
  std::map<std::string, const v1::Node*> testers;
  for (const auto* trial : run.trials(check)) {
    const auto& node = run.node(trial->task().node());
    testers.emplace(machine_of(node), &node);
  }
  for (const auto* node : run.live_nodes()) testers.emplace(machine_of(*node), node);
  return testers;
}

void skip_machine_sharers(const RunView& run, std::string_view check, Assessment& out) {
  const auto testers = machine_testers(run, check);
  std::map<std::string, std::vector<std::string>> sharers;
  for (const auto* node : run.nodes()) {
    const auto tester = testers.find(machine_of(*node));
    if (tester != testers.end() && tester->second != node) sharers[tester->second->name()].push_back(node->name());
  }
  std::set<std::string_view> failed;
  for (const auto* trial : run.trials(check)) {
    if (trial->outcome().has_failure()) failed.insert(trial->task().node());
  }
  for (const auto& [tester, nodes] : sharers) {
    if (failed.contains(tester)) {
      out.add(nodes).not_measured("the same machine as " + tester + ", where it gave no result");
    } else {
      out.add(nodes).skip("the same machine as " + tester + ", and measured there");
    }
  }
}

}  // namespace muster
