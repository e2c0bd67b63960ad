// Who meets where, as one member can tell from its own line and variables.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/child_process.h"
#include "coordinator/inputs/launch_line.h"

namespace muster {

struct MeetingPlan {
  // Equal on all members of a job, and different between jobs.
  std::string id;
  // This member's name, where the scheduler has one for it.
  std::string name;
  std::optional<uint32_t> rank;
  bool brings_agent = true;

  // Whether this member leads. Where no scheduler says, the one does that has the first of `leader_hosts`.
  std::optional<bool> leads;
  // Where the leader may be found.
  std::vector<std::string> leader_hosts;
  // What a message calls the leader.
  std::string leader_name;
  // Replaces the usual ports.
  uint16_t port = 0;
  // The job's own port, which a firewall is likelier to let through.
  uint16_t job_port = 0;

  // Members, the leader included. `most` is 0 when nothing tells.
  uint32_t least = 1;
  uint32_t most = 0;
  // The nodes' names or addresses, as far as they are known. It serves to name those that do not come.
  std::vector<std::string> roster;
  // A node's second member belongs to another job, and waits for the next meeting.
  bool one_per_node = false;

  // srun or mpirun, which gathers the output of all members.
  bool under_scheduler() const { return leads.has_value(); }
  // Nothing names the leader, so it is the first to leave a note in the shared home folder.
  bool elects() const { return !under_scheduler() && leader_hosts.empty(); }
};

// Each is empty when it finds no peers.

// For one of several tasks of srun, or of Open MPI's mpirun.
std::optional<MeetingPlan> plan_under_scheduler(const Environment& variables);

// The leader's host is missing when the line does not tell it, as with etcd.
std::optional<MeetingPlan> plan_of_launch(const LaunchLine& line, const std::string& own_name);

// The first leads.
std::optional<MeetingPlan> plan_of_hosts(const std::vector<std::string>& hosts);

}  // namespace muster
