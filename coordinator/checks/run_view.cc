#include "coordinator/checks/run_view.h"

#include <algorithm>

#include "common/errors.h"
#include "common/text.h"
#include "muster/v1/software.pb.h"

namespace muster {

RunView::RunView(const v1::Record& record) : record_(record) {
  for (const auto& each : record.nodes()) {
    by_name_.emplace(each.name(), &each);
    if (!each.fingerprint().has_os()) continue;
    nodes_.push_back(&each);
    if (!each.has_absence()) live_nodes_.push_back(&each);
  }
  for (const auto& trial : record.evidence().trials()) {
    const unsigned window = trial.task().soak_window();
    (window == 0 ? trials_ : soak_trials_)[trial.task().check()].push_back(&trial);
    soak_windows_ = std::max(soak_windows_, window);
  }
}

bool RunView::selected(std::string_view check) const {
  return std::find(inputs().checks().begin(), inputs().checks().end(), check) != inputs().checks().end();
}

std::optional<std::string> RunView::job_variable(std::string_view name) const {
  for (const auto& variable : inputs().env()) {
    if (variable.name() == name) return variable.value();
  }
  return std::nullopt;
}

const v1::Node& RunView::node(const std::string& name) const {
  const auto found = by_name_.find(name);
  if (found == by_name_.end())
    throw InputError("the record has evidence from a node it does not list: " + in_quotes(name));
  return *found->second;
}

RunView::Inventories RunView::unpack_software(const RunView& run) {
  Inventories by_id;
  for (const auto& packed : run.record_.software()) {
    auto each = std::make_shared<v1::Software>();
    if (packed.UnpackTo(each.get())) by_id.emplace(each->id(), each);
  }
  return by_id;
}

const v1::Software* RunView::software(const v1::Node& node) const {
  const auto& by_id = remembered(unpack_software);
  const auto found = by_id.find(node.fingerprint().software_id());
  return found == by_id.end() ? nullptr : found->second.get();
}

const Trials& RunView::trials(std::string_view check) const {
  const auto found = trials_.find(check);
  return found == trials_.end() ? none_ : found->second;
}

const Trials& RunView::soak_trials(std::string_view check) const {
  const auto found = soak_trials_.find(check);
  return found == soak_trials_.end() ? none_ : found->second;
}

std::vector<std::string> names_of(const Nodes& nodes) {
  std::vector<std::string> names;
  names.reserve(nodes.size());
  for (const auto* node : nodes) names.push_back(node->name());
  return names;
}

std::string machine_of(const v1::Node& node) {
  const auto& boot_id = node.fingerprint().os().boot_id();
  return boot_id.empty() ? node.name() : boot_id;
}

std::string network_stack_of(const v1::Node& node) {
  const auto& id = node.fingerprint().os().network_namespace();
  return machine_of(node) + "/" + (id.empty() ? node.name() : id);
}

std::optional<std::string> agent_variable(const v1::Node& node, std::string_view name) {
  for (const auto& variable : node.fingerprint().variables()) {
    if (variable.name() == name) return variable.value();
  }
  return std::nullopt;
}

}  // namespace muster
