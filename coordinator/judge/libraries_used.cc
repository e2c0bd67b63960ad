#include "coordinator/judge/libraries_used.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "common/text.h"
#include "coordinator/inputs/host_list.h"

namespace muster {
namespace {

bool is_the_jobs(const std::string& path, const v1::Trial& trial) {
  const auto holds = [&](const std::string& chain) {
    return (":" + chain + ":").find(":" + path + ":") != std::string::npos;
  };
  return trial.outcome().job_libraries_refused().empty() && std::ranges::any_of(trial.task().job_libraries(), holds);
}

std::string owner_of_library(const std::string& path, const v1::Trial& trial) {
  if (is_the_jobs(path, trial)) return "the job's ";
  return path.find("/lib/muster-nvidia/") != std::string::npos ? "Muster's own " : "the node's ";
}

}  // namespace

void remark_on_libraries(const v1::Record& record, Assessment& out) {
  std::map<std::string, std::set<std::string>> used_by_node;
  std::map<std::string, std::set<std::string>> nodes_by_refusal;
  for (const auto& trial : record.evidence().trials()) {
    const auto& node = trial.task().node();
    if (const auto& refusal = trial.outcome().job_libraries_refused(); !refusal.empty())
      nodes_by_refusal[refusal].insert(node);
    if (trial.task().gpus().empty()) continue;
    for (const auto& path : trial.outcome().libraries())
      used_by_node[node].insert(owner_of_library(path, trial) + printable(path));
  }

  std::map<std::string, std::vector<std::string>> nodes_by_use;
  for (const auto& [node, used] : used_by_node) nodes_by_use[join(used, ", ")].push_back(node);
  for (const auto& [used, nodes] : nodes_by_use)
    out.remark(fmt::format("The GPUs of {} were tested with {}.", fold_host_names(nodes), used));
  for (const auto& [refusal, nodes] : nodes_by_refusal) {
    out.remark(fmt::format("The job's GPU libraries were not loaded on {}: {}.",
                           fold_host_names({nodes.begin(), nodes.end()}), printable(refusal)));
  }
}

}  // namespace muster
