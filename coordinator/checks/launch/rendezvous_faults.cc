// Faults in how the launchers find each other and share out the ranks.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "common/ip_address.h"
#include "common/text.h"
#include "coordinator/checks/launch/faults.h"
#include "coordinator/inputs/host_list.h"

namespace muster {
namespace {

constexpr uint16_t kSuggestedMasterPort = 8090;

using Amend = decltype(LaunchFault::amend);

Amend setting_flag(const std::string& flag, const std::string& value) {
  return [flag, value](const LaunchJob& /*job*/, Launcher& each) { each.edit.set_flag(flag, value); };
}

Amend making_master(const LaunchJob& job, const Launcher& master) {
  if (master.usual == nullptr) return nullptr;
  const uint16_t port = job.line().master_port != 0 ? job.line().master_port : kSuggestedMasterPort;
  return setting_flag("master", fmt::format("{}:{}", master.usual->address(), port));
}

// Keeps the order of the entries that mean a node, and adds the nodes that none means.
Amend listing_nodes(const LaunchJob& job) {
  const Launcher& reader = job.launchers.front();
  Words ips;
  std::set<std::string> unlisted;
  for (const auto& launcher : job.launchers) {
    if (launcher.usual == nullptr) return nullptr;
    unlisted.insert(launcher.usual->address());
  }
  for (const auto& entry : reader.line.ips) {
    const std::string host(trim(entry));
    const auto named =
        std::ranges::find(job.launchers, host, [](const Launcher& each) { return each.survey->hostname(); });
    const std::string address = named != job.launchers.end() ? named->usual->address() : reader.resolve(host);
    if (unlisted.erase(address) > 0) ips.push_back(address);
  }
  ips.insert(ips.end(), unlisted.begin(), unlisted.end());
  return setting_flag("ips", join(ips, ","));
}

std::string count_clause(const Launcher& launcher) {
  const LaunchLine& line = launcher.line;
  if (line.mode == LaunchLine::Mode::kAddressList)
    return fmt::format("{} lists {}", launcher.origin_of("ips"), count_of(line.ips.size(), "node"));
  if (!line.typed("nnodes") && !line.set_by.contains("nnodes")) return "--nnodes is not given, which means 1";
  return fmt::format("{} asks for {}", launcher.origin_of("nnodes"), count_of(std::max(line.nnodes, 1), "node"));
}

std::optional<LaunchFault> node_count_fault(const LaunchJob& job) {
  const LaunchLine& line = job.line();
  const size_t most = line.node_count();
  const size_t least = line.mode == LaunchLine::Mode::kEtcd ? std::max(line.least_nnodes, 1) : most;
  if (job.named >= least && job.named <= most) return std::nullopt;
  const std::string asked = count_clause(job.launchers.front());
  if (job.only_own_node()) {
    return LaunchFault{{.id = "launch.not_predicted",
                        .severity = v1::ERROR,
                        .summary = "the job's other nodes were not checked",
                        .evidence = asked + ", and only this machine was named",
                        .fix = "name the job's nodes with --hosts or --hostfile"}};
  }
  const bool listed = line.mode == LaunchLine::Mode::kAddressList;
  const bool meant_apart = job.apart() && !line.master;
  const char* outcome = job.named < least ? "the job would wait for nodes that never come"
                        : job.apart()     ? "each node would train alone"
                                          : "there are more nodes than the job has room for, so it would never form";
  LaunchFault fault{{.id = "launch.node_count",
                     .severity = meant_apart ? v1::WARN : v1::FAIL,
                     .summary = outcome,
                     .evidence = fmt::format("{}, and the line was given to {}", asked, job.named),
                     .fix = "list exactly the job's nodes in --ips, and check the same nodes"}};
  if (listed) {
    if (job.all_seen()) fault.amend = listing_nodes(job);
    return fault;
  }
  fault.finding.fix = fmt::format("{}give --nnodes {}{}, or check the job's real nodes",
                                  line.set_by.contains("nnodes") ? "unset " + line.set_by.at("nnodes") + " and " : "",
                                  job.named, meant_apart ? " and --master for one job" : "");
  fault.amend = setting_flag("nnodes", std::to_string(job.named));
  return fault;
}

// A name may resolve to loopback on the very node that bears it.
const Launcher* node_meant_by(const LaunchJob& job, const std::string& host) {
  for (const auto& launcher : job.launchers) {
    if (const auto* holder = job.holder_of(launcher.resolve(host))) return holder;
    if (launcher.survey->hostname() == host) return &launcher;
  }
  return nullptr;
}

LaunchFault no_master_fault(const LaunchJob& job) {
  const Launcher& first = job.launchers.front();
  const std::string& host = first.line.master_host;
  const Launcher* meant = node_meant_by(job, host);
  LaunchFault fault{
      {.id = "launch.no_master", .summary = "no node would serve as master, and the job would wait for ever"}};
  const std::string setting = fmt::format("{} names {}", first.origin_of("master"), host);
  if (meant != nullptr && meant->holds(host)) {
    fault.finding.nodes = {meant->name()};
    fault.finding.evidence = fmt::format("{}, and {}", setting, own_address_clause(*meant));
    fault.finding.fix = kOwnAddressFix;
    fault.amend = [name = meant->name(), host](const LaunchJob& /*job*/, Launcher& each) {
      if (each.name() == name) each.edit.set_flag("host", host);
    };
    return fault;
  }
  fault.finding.evidence =
      setting + (is_ipv4_address(host) ? ", which is the address of none of these nodes"
                                       : ", and a node serves only if that text is its own IP address");
  fault.finding.fix = "give the IP address of one of the job's nodes as --master";
  fault.amend = making_master(job, meant != nullptr ? *meant : first);
  return fault;
}

std::optional<LaunchFault> master_fault(const LaunchJob& job) {
  const Launcher& first = job.launchers.front();
  const std::string& host = first.line.master_host;
  LaunchFault many{{.id = "launch.many_masters",
                    .summary = "each node would be its own master, and wait for ever",
                    .fix = "give the IP address of one of the job's nodes as --master, on all of them"},
                   making_master(job, first)};
  if (first.line.master.value_or("").empty()) {
    many.finding.evidence = count_clause(first) + ", and there is no --master";
    return many;
  }
  Launchers servers;
  for (const auto& launcher : job.launchers) {
    if (launcher.serves_master()) servers.push_back(&launcher);
  }
  if (servers.empty()) return no_master_fault(job);
  if (std::ranges::all_of(servers, [&](const Launcher* each) { return each->stack == servers[0]->stack; }))
    return std::nullopt;
  if (is_loopback_ip(host)) {
    many.finding.evidence = fmt::format("{} names {}, which is each node itself", first.origin_of("master"), host);
    return many;
  }
  std::erase_if(servers, [&](const Launcher* each) { return each == job.holder_of(host); });
  return LaunchFault{{.id = "launch.many_masters",
                      .nodes = launcher_names(servers),
                      .summary = "several nodes take themselves for the master, so the job may never form",
                      .evidence = own_address_clause(*servers.front()),
                      .fix = kOwnAddressFix},
                     [](const LaunchJob& /*job*/, Launcher& each) {
                       if (each.serves_master()) name_usual_address(each);
                     }};
}

std::optional<LaunchFault> rank_fault(const LaunchJob& job) {
  if (job.line().sort_ip || job.named < 2) return std::nullopt;
  std::map<int, Launchers> by_rank;
  for (const auto& launcher : job.launchers) by_rank[std::max(launcher.line.rank, -1)].push_back(&launcher);
  if (by_rank.rbegin()->first < 0) return std::nullopt;
  for (const auto& [rank, launchers] : by_rank) {
    if (rank >= 0 && static_cast<size_t>(rank) < job.named && launchers.size() == 1) continue;
    const std::string names = fold_or_count_hosts(launcher_names(launchers));
    return LaunchFault{
        {.id = "launch.rank_clash",
         .nodes = launchers.size() < job.launchers.size() ? launcher_names(launchers) : Words(),
         .summary = "the nodes' ranks leave a gap, so the launchers would exit with an error",
         .evidence = rank < 0 ? fmt::format("--rank is given on some nodes, and not on {}", names)
                              : fmt::format("{} is {} on {}", launchers[0]->origin_of("rank"), rank, names),
         .fix = fmt::format("give each node its own --rank from 0 to {}, or give none; --launch-on tells Muster of "
                            "lines that differ by node",
                            job.named - 1)},
        [](const LaunchJob& /*job*/, Launcher& each) { each.edit.drop_flag("rank"); }};
  }
  return std::nullopt;
}

std::optional<LaunchFault> unsortable_fault(const Launcher& launcher) {
  if (!launcher.line.sort_ip || is_ipv4_address(launcher.own)) return std::nullopt;
  return LaunchFault{{.id = "launch.own_address",
                      .summary = "--sort_ip cannot sort a name, so the launchers would exit with an error",
                      .evidence = own_address_clause(launcher),
                      .fix = "give an IP address with --host"},
                     [](const LaunchJob& /*job*/, Launcher& each) { name_usual_address(each); }};
}

// Of several launchers in one place, the one that the entry leads to has it by right.
Launchers misplaced_launchers(const LaunchJob& job) {
  std::map<int, Launchers> by_place;
  for (const auto& launcher : job.launchers) by_place[*launcher.place].push_back(&launcher);
  Launchers misplaced;
  for (auto& [place, launchers] : by_place) {
    const std::string entry = job.line().ips[place];
    const auto rightful = std::ranges::find_if(launchers, [&](const Launcher* each) {
      return each->holds(each->resolve(entry)) || each->survey->hostname() == entry ||
             (launchers.size() == 1 && (each->own == entry || job.named == 1));
    });
    if (rightful != launchers.end()) launchers.erase(rightful);
    misplaced.insert(misplaced.end(), launchers.begin(), launchers.end());
  }
  return misplaced;
}

void find_list_faults(const LaunchJob& job, LaunchFaults& faults) {
  Launchers listed;
  Launchers unlisted;
  for (const auto* launcher : misplaced_launchers(job)) {
    const bool is_listed =
        launcher->usual != nullptr && std::ranges::count(job.line().ips, launcher->usual->address()) > 0;
    (is_listed ? listed : unlisted).push_back(launcher);
  }
  const auto summary = [](const Launchers& launchers) {
    const int rank = *launchers[0]->first_rank;
    return fmt::format("{} would take rank {} too, and the job would {}",
                       fold_or_count_hosts(launcher_names(launchers)), rank,
                       rank == 0 ? "wait for ever, or crash" : "never form");
  };
  const std::string list =
      fmt::format("{} is {}", job.launchers[0].origin_of("ips"), in_quotes(join(job.line().ips, ",")));
  if (!listed.empty()) {
    const Words names = launcher_names(listed);
    faults.push_back({{.id = "launch.not_in_list",
                       .nodes = names,
                       .summary = summary(listed),
                       .evidence = fmt::format("{}, and {}", list, own_address_clause(*listed[0])),
                       .fix = kOwnAddressFix},
                      [chosen = std::set(names.begin(), names.end())](const LaunchJob& /*job*/, Launcher& each) {
                        if (chosen.contains(each.name())) name_usual_address(each);
                      }});
  }
  if (!unlisted.empty()) {
    faults.push_back({{.id = "launch.not_in_list",
                       .summary = summary(unlisted),
                       .evidence = fmt::format("{}, and {} looks in it for the exact text {}", list,
                                               unlisted[0]->name(), unlisted[0]->own),
                       .fix = "list each node's IP address in --ips, with no names and no spaces"},
                      job.all_seen() ? listing_nodes(job) : nullptr});
  }
}

}  // namespace

void find_rendezvous_faults(const LaunchJob& job, LaunchFaults& faults) {
  const auto add = [&](std::optional<LaunchFault> fault) {
    if (fault) faults.push_back(*fault);
    return fault.has_value();
  };
  const LaunchLine::Mode mode = job.line().mode;
  if (add(node_count_fault(job)) || job.apart()) return;
  if (mode == LaunchLine::Mode::kAddressList) {
    find_list_faults(job, faults);
    return;
  }
  if (mode == LaunchLine::Mode::kHttpMaster && job.all_seen()) add(master_fault(job));
  add(rank_fault(job));
  gather_faults(job, faults, unsortable_fault);
}

}  // namespace muster
