// What the ports that could not be had, and the calls that failed, mean for the job.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "common/text.h"
#include "coordinator/checks/launch/proxy.h"
#include "coordinator/checks/launch/rehearsed.h"
#include "coordinator/checks/launch/transport.h"

namespace muster {
namespace {

using FailedCall = v1::LaunchRehearsal::FailedCall;
using Rehearsals = std::vector<v1::LaunchRehearsal>;

std::string holder_clause(const v1::LaunchRehearsal::TakenPort& taken) {
  if (taken.pid() == 0) return taken.error();
  return fmt::format("it is held by {} (pid {})", taken.program(), taken.pid());
}

LaunchFault taken_port_fault(const Launcher& launcher, const v1::LaunchRehearsal::TakenPort& taken) {
  const bool master = taken.service() == kMasterService;
  const bool listed = launcher.line.mode == LaunchLine::Mode::kAddressList && taken.service() == kStoreService;
  LaunchFault fault{
      {.id = "launch.port_taken",
       .nodes = {launcher.name()},
       .summary = fmt::format("the {} cannot have {}, so the job would {}", taken.service(),
                              master || listed ? fmt::format("port {}", taken.port()) : "any port",
                              master ? "wait for ever" : "never form"),
       .evidence = fmt::format("port {} on {}: {}", taken.port(), launcher.name(), holder_clause(taken)),
       .fix =
           taken.pid() != 0
               ? fmt::format("end process {} if it is left from an earlier job, or choose another port", taken.pid())
               : fmt::format("choose another port; as root, `ss -tanp 'sport = :{}'` names the holder", taken.port())}};
  if (taken.free_port() == 0) return fault;
  fault.amend = [master, listed, port = taken.free_port()](const LaunchJob& /*job*/, Launcher& each) {
    if (master) each.edit.set_flag("master", fmt::format("{}:{}", each.line.master_host, port));
    if (listed) each.edit.set_flag("start_port", std::to_string(port));
    if (!master && !listed) each.edit.set_variable("PORT_RANGE", std::nullopt);
  };
  return fault;
}

// The workers of a dynamic-graph job only tell each other these ports.
LaunchFault taken_worker_port_fault(const Launcher& launcher, const v1::LaunchRehearsal::TakenPort& taken) {
  LaunchFault fault{taken_port_fault(launcher, taken).finding};
  fault.finding.severity = v1::WARN;
  fault.finding.summary =
      fmt::format("a worker cannot have port {}, where only a static-graph job would listen", taken.port());
  return fault;
}

void exempt_master(const LaunchJob& /*job*/, Launcher& launcher) {
  const std::string name = no_proxy_variable(launcher.line);
  const std::string list = launcher.line.variable(name).value_or("");
  launcher.edit.set_variable(name, list + (list.empty() ? "" : ",") + launcher.master_dialled());
}

LaunchFault proxied_call_fault(const Launcher& launcher, const FailedCall& call) {
  constexpr uint32_t kWantsPassword = 407;
  const bool untried = call.http_status() == kWantsPassword;
  const auto proxy = proxy_to(launcher.line, call.address(), call.port());
  return {
      {.id = "launch.proxy",
       .severity = untried ? v1::WARN : v1::FAIL,
       .summary = untried ? "the launchers would meet through a proxy, which wants a password that Muster does not keep"
                          : "the launcher would ask a proxy for the master, and the job would wait for ever",
       .evidence =
           fmt::format("from {} through {}: {}", launcher.name(), proxy.value_or(HttpProxy()).setting, call.error()),
       .fix = fmt::format("add {} itself to {}; a subnet there does not count", call.address(),
                          no_proxy_variable(launcher.line))},
      exempt_master};
}

// A proxy's failure, or that of a server that is not the job's.
std::optional<LaunchFault> outside_fault(const Launcher& launcher, const v1::LaunchRehearsal& result) {
  for (const auto& call : result.failed_calls()) {
    if (call.through_proxy()) return proxied_call_fault(launcher, call);
    if (call.service() != kEtcdService) continue;
    return LaunchFault{
        {.id = "launch.etcd",
         .summary = "etcd cannot be reached, so the launcher would exit with an error",
         .evidence = fmt::format("from {} to {}:{}: {}", launcher.name(), call.address(), call.port(), call.error()),
         .fix = "start etcd there, have it listen on that address, and open its port to the nodes"}};
  }
  return std::nullopt;
}

struct DeadCall {
  const Launcher* caller;
  const Launcher* callee;
  const FailedCall* call;
};

std::string dead_call_clause(const DeadCall& dead) {
  const FailedCall& call = *dead.call;
  return fmt::format("{} to {}'s {} at {}:{}: {}", dead.caller->name(), dead.callee->name(), call.service(),
                     call.address(), call.port(), call.error());
}

bool is_transport(const FailedCall& call) {
  return call.service() != kMasterService && call.service() != kStoreService;
}

// The library chose another network than the launcher, so naming the launcher's may help.
bool is_off_usual_network(const DeadCall& dead) {
  return is_transport(*dead.call) && dead.callee->usual != nullptr &&
         dead.call->address() != dead.callee->usual->address();
}

LaunchFault dead_calls_fault(const LaunchJob& job, const std::vector<DeadCall>& calls, bool blames_caller) {
  const DeadCall& first = calls.front();
  const Launcher& culprit = blames_caller ? *first.caller : *first.callee;
  std::set<std::string> services;
  for (const auto& dead : calls) services.insert(dead.call->service());
  LaunchFault fault{
      {.id = "launch.blocked",
       .nodes = {culprit.name()},
       .summary = fmt::format("calls {} this node are blocked, and the job would {}", blames_caller ? "from" : "to",
                              is_transport(*first.call) ? "never form" : "wait for ever"),
       .evidence = fmt::format("{} failed ({}), such as {}", count_of(calls.size(), "connection"), join(services, ", "),
                               dead_call_clause(first)),
       .fix = "allow all TCP ports between the job's nodes in the firewall: the store, gloo and NCCL choose theirs at "
              "random"}};
  if (first.call->error().ends_with("large packets are lost"))
    fault.finding.fix = "give the nodes and the switch ports between them one MTU; `muster check --only net` finds it";
  const std::string dialled = first.caller->resolve(first.call->address());
  if (!is_transport(*first.call) && !first.callee->holds(dialled)) {
    fault.finding.id = "launch.own_address";
    fault.finding.summary = fmt::format(
        "the {} would be called at an address that does not lead to it, and the job "
        "would wait for ever",
        first.call->service());
    const bool by_own = first.call->address() == first.callee->own;
    fault.finding.evidence = dead_call_clause(first) + (by_own ? "; " + own_address_clause(*first.callee) : "");
    fault.finding.fix =
        by_own ? kOwnAddressFix : "give the node's IP address, or make the name resolve to it on every node";
    if (by_own) {
      fault.amend = [name = first.callee->name()](const LaunchJob& /*job*/, Launcher& each) {
        if (each.name() == name) name_usual_address(each);
      };
    }
  } else if (std::ranges::all_of(calls, is_off_usual_network)) {
    const Transport transport = transport_of(job, *first.callee);
    fault.finding.id = "launch.interface";
    fault.finding.summary = fmt::format(
        "{} would use a network that does not join the nodes, so the job would never form", transport.library);
    fault.finding.evidence += "; the address comes from " + transport.source;
    fault.finding.fix = fmt::format("set {} to the job's interface, or open this one's firewall", transport.variable);
    fault.amend = name_usual_interface;
  }
  return fault;
}

// Whether a node on another stack, beyond those that failed, called the same service there.
bool others_got_through(const LaunchJob& job, const std::vector<Transport>& transports,
                        const std::vector<DeadCall>& failed) {
  const Launcher& callee = *failed.front().callee;
  const Transport& listens = transports[&callee - job.launchers.data()];
  std::set<const Launcher*> callers;
  for (const auto& dead : failed) callers.insert(dead.caller);
  // In a large job each node is called by a sample, so many failures stand for all.
  constexpr size_t kManyCallers = 16;
  const FailedCall& call = *failed.front().call;
  const bool sampled = is_transport(call) || (call.service() == kStoreService && job.store_hosts().size() > 1);
  if (callers.size() >= kManyCallers && sampled) return false;
  for (size_t index = 0; index < job.launchers.size(); ++index) {
    const Launcher& other = job.launchers[index];
    const size_t apart = std::abs(&other - &callee);
    const bool heard_of_it = std::min(apart, job.launchers.size() - apart) < kRehearsedPeers / 2;
    const bool called = (!sampled || heard_of_it) && (!is_transport(call) || transports[index].calls(listens));
    if (other.stack != callee.stack && called && !callers.contains(&other) && !job.apart()) return true;
  }
  return false;
}

// A network that fails several nodes is the job's wrong choice, and no fault of theirs.
void add_dead_calls(LaunchFault fault, LaunchFaults& faults) {
  const auto is_choice = [](const LaunchFault& each) { return each.finding.id == "launch.interface"; };
  const auto earlier = std::ranges::find_if(faults, is_choice);
  if (!is_choice(fault) || earlier == faults.end()) {
    faults.push_back(std::move(fault));
  } else if (earlier->finding.nodes != fault.finding.nodes) {
    earlier->finding.nodes.clear();
  }
}

// A caller is to blame where others reached the same listener. The rest falls on the listeners.
void find_dead_calls(const LaunchJob& job, const Rehearsals& results, LaunchFaults& faults) {
  std::map<std::string, const Launcher*> by_name;
  std::vector<Transport> transports;
  for (const auto& launcher : job.launchers) {
    by_name[launcher.name()] = &launcher;
    transports.push_back(transport_of(job, launcher));
  }
  std::map<std::tuple<bool, std::string, std::string>, std::vector<DeadCall>> by_listener;
  for (size_t index = 0; index < results.size(); ++index) {
    for (const auto& call : results[index].failed_calls()) {
      if (call.through_proxy() || !by_name.contains(call.peer())) continue;
      by_listener[{is_transport(call), call.service(), call.peer()}].push_back(
          {&job.launchers[index], by_name[call.peer()], &call});
    }
  }
  std::map<const Launcher*, std::vector<DeadCall>> from;
  std::map<const Launcher*, std::vector<DeadCall>> to;
  for (const auto& [listener, failed] : by_listener) {
    if (!others_got_through(job, transports, failed)) continue;
    for (const auto& dead : failed) from.try_emplace(dead.caller);
  }
  for (const auto& [listener, failed] : by_listener) {
    for (const auto& dead : failed) (from.contains(dead.caller) ? from[dead.caller] : to[dead.callee]).push_back(dead);
  }
  for (const auto& [launcher, calls] : to) add_dead_calls(dead_calls_fault(job, calls, false), faults);
  for (const auto& [launcher, calls] : from) add_dead_calls(dead_calls_fault(job, calls, true), faults);
}

}  // namespace

LaunchFaults rehearsal_faults(const LaunchJob& job, const Rehearsals& results) {
  LaunchFaults faults;
  for (size_t index = 0; index < results.size(); ++index) {
    for (const auto& taken : results[index].taken_ports())
      faults.push_back(taken_port_fault(job.launchers[index], taken));
    if (results[index].has_taken_worker_port())
      faults.push_back(taken_worker_port_fault(job.launchers[index], results[index].taken_worker_port()));
  }
  gather_faults(job, faults, [&](const Launcher& launcher) {
    return outside_fault(launcher, results[&launcher - job.launchers.data()]);
  });
  find_dead_calls(job, results, faults);
  return faults;
}

}  // namespace muster
