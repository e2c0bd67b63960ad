#include "coordinator/checks/baselines.h"

#include <array>
#include <map>

namespace muster {
namespace {

using BaselineIndex = std::map<std::array<std::string_view, 5>, double>;

BaselineIndex index_baselines(const RunView& run) {
  BaselineIndex index;
  for (const auto& each : run.inputs().baselines()) {
    if (each.value() > 0)
      index[{each.node(), each.check(), each.component(), each.measurement(), each.conditions()}] = each.value();
  }
  return index;
}

}  // namespace

std::optional<double> own_past(const RunView& run, std::string_view check, const Rate& rate) {
  const auto& index = run.remembered(index_baselines);
  const auto found = index.find({rate.node, check, rate.component, rate.name, rate.conditions});
  return found == index.end() || rate.conditions.empty() ? std::nullopt : std::optional(found->second);
}

std::string if_normal(std::string_view reference) {
  return reference == "history" ? "`muster history` says what changed, and its --forget accepts the new rate"
                                : "if this rate is normal here, state it in the policy";
}

}  // namespace muster
