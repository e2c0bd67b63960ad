#include "coordinator/gate/slurm/slurm.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <stdexcept>
#include <system_error>

#include "common/child_process.h"
#include "common/errors.h"
#include "common/text.h"
#include "coordinator/inputs/host_list.h"
#include "coordinator/meeting/helper_program.h"

namespace muster {
namespace {

std::string slurm_job_id() {
  std::string id = slurm_variable("SLURM_JOB_ID");
  if (!parse_number<uint32_t>(id)) throw InputError("SLURM_JOB_ID is not a job's number: is Slurm the caller?");
  return id;
}

}  // namespace

std::string slurm_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

Slurm::Slurm(Patience patience) : patience_(patience) {
  ::setenv("SLURM_TIME_FORMAT", "%s", 1);
  // A caller's own filters would hide jobs.
  for (const auto& [name, value] : current_environment()) {
    if (name.starts_with("SQUEUE_") || name.starts_with("SCONTROL_")) ::unsetenv(name.c_str());
  }
}

std::string Slurm::ask(const std::vector<std::string>& words) const {
  constexpr double kLongestCall = 15;
  HelperAnswer answer;
  try {
    answer = ask_helper(words, patience_.at_most(kLongestCall));
  } catch (const std::system_error& error) {
    if (error.code() == std::errc::no_such_file_or_directory) throw NoSlurmCommand(error.what());
    throw;
  }
  if (!answer.code) throw std::runtime_error(words[0] + " did not answer in time");
  if (*answer.code == 0) return answer.output;
  const std::string cause = answer.complaint.empty() ? in_quotes(answer.output) : answer.complaint;
  throw std::runtime_error(fmt::format("{} failed: {}", words[0], cause));
}

std::vector<SlurmNode> Slurm::all_nodes() const {
  return parse_slurm_nodes(ask({"scontrol", "--all", "show", "node"}));
}

std::vector<SlurmNode> Slurm::nodes(const std::vector<std::string>& names) const {
  std::map<std::string, SlurmNode> shown;
  for (auto& node : parse_slurm_nodes(ask({"scontrol", "--all", "--", "show", "node", fold_host_names(names)})))
    shown.emplace(node.name, node);
  std::vector<SlurmNode> nodes;
  for (const auto& name : names) {
    if (!shown.contains(name)) throw std::runtime_error("Slurm has no node " + in_quotes(name));
    nodes.push_back(shown.at(name));
  }
  return nodes;
}

SlurmJob Slurm::job() const {
  // The plain number of an array's last task would show them all.
  const auto array = parse_number<uint32_t>(slurm_variable("SLURM_ARRAY_JOB_ID"));
  const auto task = parse_number<uint32_t>(slurm_variable("SLURM_ARRAY_TASK_ID"));
  const std::string id = array && task ? fmt::format("{}_{}", *array, *task) : slurm_job_id();
  return parse_slurm_job(ask({"scontrol", "--all", "--details", "show", "job", id}));
}

std::set<std::string> Slurm::nodes_with_other_jobs(const std::vector<std::string>& names) const {
  const std::string own_id = slurm_job_id();
  const std::set<std::string> wanted(names.begin(), names.end());
  const std::string jobs =
      ask({"squeue", "--all", "--noheader", "--format=%A %N", "--nodelist=" + fold_host_names(names),
           "--states=RUNNING,CONFIGURING,COMPLETING,SUSPENDED,STOPPED"});
  std::set<std::string> shared;
  for (const auto& line : split(jobs, "\n")) {
    const auto words = split(line);
    if (words.size() != 2 || words[0] == own_id) continue;
    for (const auto& name : expand_host_names(words[1])) {
      if (wanted.contains(name)) shared.insert(name);
    }
  }
  return shared;
}

void Slurm::drain(const SlurmNode& node, const std::string& reason) const {
  ask({"scontrol", "update", "NodeName=" + node.name, "State=DRAIN", "Reason=" + reason});
}

// RESUME would also bring back a node that is down, and cancel a reboot.
void Slurm::undrain(const SlurmNode& node) const {
  ask({"scontrol", "update", "NodeName=" + node.name, "State=UNDRAIN"});
}

}  // namespace muster
