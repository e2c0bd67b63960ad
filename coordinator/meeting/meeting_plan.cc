#include "coordinator/meeting/meeting_plan.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/errors.h"
#include "common/text.h"
#include "coordinator/inputs/host_list.h"

namespace muster {
namespace {

class SchedulerVariables {
 public:
  explicit SchedulerVariables(const Environment& variables) : variables_(variables) {}

  std::string text(const std::string& name) const {
    const auto found = variables_.find(name);
    return found == variables_.end() ? "" : printable(trim(found->second));
  }

  uint32_t number(const std::string& name) const { return parse_number<uint32_t>(text(name)).value_or(0); }

 private:
  const Environment& variables_;
};

// The addresses in "2752512.0;tcp://10.0.0.1,10.1.0.1:40533".
std::vector<std::string> hosts_in_mpi_uri(const std::string& uri) {
  constexpr std::string_view kScheme = "tcp://";
  const size_t start = uri.find(kScheme);
  if (start == std::string::npos) return {};
  const std::string rest = uri.substr(start + kScheme.size());
  return split(rest.substr(0, rest.find(':')), ",");
}

// mpirun names no node to its ranks. It is often typed on rank 0's, and a shared home has the leader's note.
MeetingPlan plan_under_mpirun(const SchedulerVariables& variables) {
  const uint32_t size = variables.number("OMPI_COMM_WORLD_SIZE");
  const uint32_t rank = variables.number("OMPI_COMM_WORLD_RANK");
  const uint32_t local_rank = variables.number("OMPI_COMM_WORLD_LOCAL_RANK");
  MeetingPlan plan{.id = fmt::format("mpirun {} {}", variables.text("PMIX_NAMESPACE"),
                                     variables.text("OMPI_MCA_orte_precondition_transports")),
                   .rank = rank,
                   .brings_agent = local_rank == 0,
                   .leads = rank == 0,
                   .leader_hosts = hosts_in_mpi_uri(variables.text("OMPI_MCA_orte_hnp_uri")),
                   .leader_name = "rank-0",
                   .least = size,
                   .most = size};
  if (local_rank > 0) plan.leader_hosts.emplace_back("127.0.0.1");
  return plan;
}

MeetingPlan plan_under_srun(const SchedulerVariables& variables) {
  const uint32_t size = variables.number("SLURM_STEP_NUM_TASKS");
  const bool first_node = variables.number("SLURM_NODEID") == 0;
  const bool first_task = variables.number("SLURM_LOCALID") == 0;
  MeetingPlan plan{.id = fmt::format("srun {}.{}", variables.text("SLURM_JOB_ID"), variables.text("SLURM_STEP_ID")),
                   .name = variables.text("SLURMD_NODENAME"),
                   .rank = variables.number("SLURM_PROCID"),
                   .brings_agent = first_task,
                   .leads = first_node && first_task,
                   .least = size,
                   .most = size};
  try {
    plan.roster = expand_host_names(variables.text("SLURM_STEP_NODELIST"));
  } catch (const InputError& error) {
    throw InputError(fmt::format("SLURM_STEP_NODELIST: {}", error.what()));
  }
  if (plan.roster.empty()) throw InputError("SLURM_STEP_NODELIST names no node");
  plan.leader_name = plan.roster.front();
  plan.leader_hosts = {first_node ? "127.0.0.1" : plan.leader_name};
  return plan;
}

std::vector<std::string> distinct_hosts(const std::vector<std::string>& entries) {
  std::vector<std::string> hosts;
  std::unordered_set<std::string> seen;
  for (const auto& entry : entries) {
    const size_t port = std::ranges::count(entry, ':') == 1 ? entry.find(':') : std::string::npos;  // else IPv6
    std::string host = printable(trim(std::string_view(entry).substr(0, port)));
    if (!host.empty() && seen.insert(host).second) hosts.push_back(std::move(host));
  }
  return hosts;
}

// A PaddleJob lists its pods in a variable, or else names them JOB-worker-N.
std::vector<std::string> roster_of_master(const LaunchLine& line, const std::string& own_name) {
  for (const char* name : {"PADDLE_TRAINER_ENDPOINTS", "DISTRIBUTED_TRAINER_ENDPOINTS"}) {
    if (const auto endpoints = line.variable(name)) return distinct_hosts(split(*endpoints, ","));
  }
  std::vector<std::string> pods;
  const std::string stem = line.job_id + "-worker-";
  for (int index = 0; own_name.starts_with(stem) && index < std::min<int>(line.nnodes, kMaxHosts); ++index)
    pods.push_back(stem + std::to_string(index));
  return pods;
}

void plan_address_list(const LaunchLine& line, MeetingPlan& plan) {
  plan.roster = distinct_hosts(line.ips);
  plan.least = plan.most = plan.roster.size();
  if (!plan.roster.empty()) plan.leader_hosts = {plan.roster.front()};
  plan.job_port = line.start_port > 0 && line.start_port <= UINT16_MAX ? line.start_port : 0;
}

void plan_master(const LaunchLine& line, const std::string& own_name, MeetingPlan& plan) {
  const bool etcd = line.mode == LaunchLine::Mode::kEtcd;
  plan.roster = roster_of_master(line, own_name);
  plan.most = std::max(line.nnodes, 1);
  plan.least = etcd ? std::clamp<int>(line.least_nnodes, 1, static_cast<int>(plan.most)) : plan.most;
  if (etcd || line.master_host.empty()) return;
  plan.leader_hosts = {printable(line.master_host)};
  plan.job_port = line.master_port;
  // The count may have been forgotten, and then each node would train alone. Only a meeting can tell.
  const bool counted = line.typed("nnodes") || line.set_by.contains("nnodes");
  if (!counted && plan.most == 1 && !Host{line.master_host}.is_loopback()) plan.most = 0;
}

}  // namespace

std::optional<MeetingPlan> plan_under_scheduler(const Environment& variables) {
  const SchedulerVariables given(variables);
  // Inside an allocation mpirun's ranks also inherit the variables of the step that runs its daemons.
  if (variables.contains("OMPI_COMM_WORLD_SIZE"))
    return given.number("OMPI_COMM_WORLD_SIZE") > 1 ? std::optional(plan_under_mpirun(given)) : std::nullopt;
  // What is typed into `srun --pty bash` runs in one task alone.
  const bool in_step = given.number("SLURM_STEP_NUM_TASKS") > 1 && variables.contains("SLURM_NODEID") &&
                       !variables.contains("SLURM_PTY_PORT");
  return in_step ? std::optional(plan_under_srun(given)) : std::nullopt;
}

std::optional<MeetingPlan> plan_of_launch(const LaunchLine& line, const std::string& own_name) {
  MeetingPlan plan;
  if (!line.master && !line.ips.empty()) {
    plan_address_list(line, plan);
  } else {
    plan_master(line, own_name, plan);
  }
  if (plan.most == 1 || plan.least == 0) return std::nullopt;
  // Not the master's host, which a PaddleJob gives to one pod as an address and to the others as a name; nor the
  // count, since nodes that disagree on it must meet to be told so.
  plan.id = fmt::format("launch {} {}", line.job_id, plan.job_port);
  if (line.mode == LaunchLine::Mode::kEtcd) plan.id += " " + line.master.value_or("");
  if (line.rank >= 0) plan.rank = line.rank;
  plan.leader_name = plan.elects() ? "peer-1" : plan.leader_hosts.front();
  return plan;
}

std::optional<MeetingPlan> plan_of_hosts(const std::vector<std::string>& hosts) {
  if (hosts.size() < 2) return std::nullopt;
  const auto size = static_cast<uint32_t>(hosts.size());
  const auto is_loopback = [](const std::string& host) { return Host{host}.is_loopback(); };
  return MeetingPlan{.id = "hosts " + join(hosts, ","),
                     .leader_hosts = {hosts.front()},
                     .leader_name = hosts.front(),
                     .least = size,
                     .most = size,
                     .roster = hosts,
                     .one_per_node = std::ranges::none_of(hosts, is_loopback)};
}

}  // namespace muster
