#include "coordinator/run/crowds.h"

#include <algorithm>
#include <unordered_map>

namespace muster {

std::vector<std::vector<v1::Trial*>> turns_of(
    const std::vector<v1::Trial*>& trials, const std::function<std::string(const std::string& node)>& machine_of_node) {
  constexpr size_t kAgentsAtOnce = 64;
  // The trials of each group, in the place of its first.
  std::vector<std::vector<v1::Trial*>> units;
  std::unordered_map<std::string, size_t> unit_of_group;
  for (auto* trial : trials) {
    const auto& task = trial->task();
    const std::string group = task.check() + "\n" + task.group().name();
    const size_t unit = task.has_group() ? unit_of_group.try_emplace(group, units.size()).first->second : units.size();
    if (unit == units.size()) units.emplace_back();
    units[unit].push_back(trial);
  }

  std::unordered_map<std::string, size_t> agents_on_machine;
  std::unordered_map<std::string, size_t> turn_of_node;
  std::vector<std::vector<v1::Trial*>> turns(1);
  for (const auto& unit : units) {
    for (const auto* trial : unit) {
      const auto [node, is_new] = turn_of_node.try_emplace(trial->task().node());
      if (is_new) node->second = agents_on_machine[machine_of_node(node->first)]++ / kAgentsAtOnce;
    }
    const size_t turn = turn_of_node.at(unit.front()->task().node());
    turns.resize(std::max(turns.size(), turn + 1));
    turns[turn].insert(turns[turn].end(), unit.begin(), unit.end());
  }
  std::erase_if(turns, [](const auto& turn) { return turn.empty(); });
  return turns.size() > 1 ? turns : decltype(turns)(1, trials);
}

}  // namespace muster
