#include "coordinator/cli/meeting_options.h"

#include "common/errors.h"
#include "common/text.h"
#include "coordinator/inputs/host_list.h"
#include "coordinator/meeting/addresses.h"

namespace muster {
namespace {

std::optional<MeetingPlan> plan_of_peers(const Settings& settings) {
  try {
    return plan_of_hosts(expand_host_names(join(settings.all("peers"), ",")));
  } catch (const InputError& error) {
    settings.refuse("peers", error.what());
  }
}

std::optional<Host> named_leader(const Settings& settings) {
  const auto text = settings.text("leader");
  try {
    return text ? std::optional(parse_host(trim(*text))) : std::nullopt;
  } catch (const InputError& error) {
    settings.refuse("leader", error.what());
  }
}

}  // namespace

Flags meeting_flags() {
  return {{"join-timeout", "DURATION", "How long the job's nodes wait for each other (default 10m)"},
          {"secret-file", "FILE", "What the job's nodes know each other by (default: ~/.muster/secret)"},
          {"peers", "LIST", "The job's nodes, where neither a scheduler nor a launch line tells them"},
          {"leader", "HOST[:PORT]", "Where the job's nodes meet (default: the first node, or the master)"}};
}

std::optional<MeetingPlan> plan_meeting(const Settings& settings, const v1::Launch* launch) {
  const auto leader = named_leader(settings);
  auto typed = launch != nullptr ? plan_of_launch(parse_launch_line(*launch), own_host_name()) : std::nullopt;
  if (settings.has("peers")) typed = plan_of_peers(settings);
  auto plan = plan_under_scheduler(current_environment());
  if (!plan) {
    plan = std::move(typed);
  } else if (typed && plan->roster.empty()) {  // mpirun names no node
    plan->leader_hosts.insert(plan->leader_hosts.end(), typed->leader_hosts.begin(), typed->leader_hosts.end());
  }
  if (plan && leader) {
    plan->leader_hosts = {leader->name};
    if (!plan->under_scheduler()) plan->leader_name = leader->name;
    if (leader->port != kAgentPort) {
      plan->port = leader->port;
      plan->id += " at " + std::to_string(leader->port);
    }
  }
  return plan;
}

std::optional<MeetingPlan> plan_meeting_of_check(const Settings& settings) {
  const std::string nodes_from = settings.one_of({"hosts", "hostfile", "local", "peers"});
  if (settings.has_flag("ssh") || !(nodes_from.empty() || nodes_from == "peers")) return std::nullopt;
  return plan_meeting(settings, nullptr);
}

}  // namespace muster
