// Faults of a line's own words and variables.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "common/text.h"
#include "coordinator/checks/launch/faults.h"

namespace muster {
namespace {

constexpr int kHighestTcpPort = 65535;

void amend_unknown_flags(const LaunchJob& /*job*/, Launcher& launcher) { launcher.edit.drop_unknown_flags(); }

LaunchFault refused_line(const std::string& cause, decltype(LaunchFault::amend) amend = nullptr) {
  return {{.id = "launch.refused",
           .summary = "the launcher would exit with an error",
           .evidence = cause,
           .fix = "correct the flag or variable that the evidence names"},
          std::move(amend)};
}

// 127.0.0.1 is what people write for the node that they are typing on.
void replace_loopback_entry(const LaunchJob& job, Launcher& launcher) {
  Words ips = launcher.line.ips;
  const std::set<std::string> listed(ips.begin(), ips.end());
  const auto unlisted = std::ranges::find_if(job.launchers, [&](const Launcher& other) {
    return other.usual != nullptr && !listed.contains(other.usual->address());
  });
  if (unlisted != job.launchers.end()) std::ranges::replace(ips, std::string("127.0.0.1"), unlisted->usual->address());
  launcher.edit.set_flag("ips", join(ips, ","));
}

// What stands between the brackets of [fd00::1]:8090; empty for any other master.
std::string ipv6_in(const std::string& master) {
  const size_t open = master.find('[');
  return open == std::string::npos ? "" : master.substr(open + 1, master.find(']') - open - 1);
}

void replace_ipv6_master(const LaunchJob& job, Launcher& launcher) {
  const std::string master = launcher.line.master.value_or("");
  const Launcher* meant = job.holder_of(lower(ipv6_in(master)));
  if (meant != nullptr && meant->usual != nullptr) {
    launcher.edit.set_flag(
        "master", master.substr(0, master.find('[')) + meant->usual->address() + master.substr(master.find(']') + 1));
  }
}

void complete_master(const LaunchJob& /*job*/, Launcher& launcher) {
  const std::string master = launcher.line.master.value_or("");
  const bool etcd = launcher.line.mode == LaunchLine::Mode::kEtcd;
  const size_t scheme = master.find("://");
  const Words parts = split(master.substr(scheme == std::string::npos ? 0 : scheme + 3), ":/");
  if (parts.empty()) return;
  const std::string port = parts.size() > 1 ? parts[1] : etcd ? "2379" : "8090";
  launcher.edit.set_flag("master", fmt::format("{}{}:{}", etcd ? "etcd://" : "", parts[0], port));
}

std::optional<LaunchFault> refusal_of(const Launcher& launcher) {
  const LaunchLine& line = launcher.line;
  if (!line.refusal.empty()) {
    const bool loopback = line.ips.size() > 1 && std::ranges::count(line.ips, "127.0.0.1") > 0;
    return refused_line(line.refusal, loopback ? replace_loopback_entry : nullptr);
  }
  const bool dials = line.mode == LaunchLine::Mode::kHttpMaster || line.mode == LaunchLine::Mode::kEtcd;
  if (dials && !line.master.value_or("").empty() && line.master_port == 0) {
    const bool ipv6 = line.master->find("::") != std::string::npos || !ipv6_in(*line.master).empty();
    return refused_line(fmt::format("{} is {}, {}", launcher.origin_of("master"), in_quotes(*line.master),
                                    ipv6 ? "and the launcher knows only IPv4" : "not HOST:PORT"),
                        ipv6 ? replace_ipv6_master : complete_master);
  }
  if (line.mode == LaunchLine::Mode::kAddressList && (line.start_port < 0 || line.start_port > kHighestTcpPort))
    return refused_line(fmt::format("{} is {}, not a port", launcher.origin_of("start_port"), line.start_port));
  if (const std::string& wrapper = line.wrappers.hides_node; !wrapper.empty()) {
    return LaunchFault{{.id = "launch.not_predicted",
                        .severity = v1::ERROR,
                        .summary = "the launcher would run in a container, which Muster cannot see into",
                        .evidence = wrapper + " gives it a host name, variables and files of its own",
                        .fix = "put `muster run --` inside the container, right before the interpreter"}};
  }
  if (line.nproc_per_node > kMostWorkersOfNode) {
    return LaunchFault{{.id = "launch.not_predicted",
                        .severity = v1::ERROR,
                        .summary = fmt::format("Muster follows at most {} workers a node", kMostWorkersOfNode),
                        .evidence = fmt::format("{} is {}", launcher.origin_of("nproc_per_node"), line.nproc_per_node),
                        .fix = "check the count; it is usually that of the node's GPUs"}};
  }
  return std::nullopt;
}

// argparse reads the script's flags too, and stops at one that is short for two of the launcher's.
std::optional<LaunchFault> ambiguous_flag_of(const Launcher& launcher) {
  const std::string& flag = launcher.line.ambiguous_script_flag;
  if (flag.empty()) return std::nullopt;
  LaunchFault fault =
      refused_line(fmt::format("the script's {} is short for several of the launcher's own flags", in_quotes(flag)),
                   [](const LaunchJob& /*job*/, Launcher& each) { each.edit.shield_script(); });
  fault.finding.fix = "put -- before the script's name";
  if (launcher.python_minor() >= 12) {
    fault.finding.severity = v1::WARN;
    fault.finding.summary = "under an older Python the launcher refuses this line";
  }
  return fault;
}

std::string flag_word(const TypedFlag& flag) { return flag.words[0].substr(0, flag.words[0].find('=')); }

std::string unknown_flag_clause(const TypedFlag& flag) {
  Words known;
  for (const auto& each : kLauncherFlags) known.push_back(fmt::format("--{}", each.name));
  const std::string word = flag_word(flag);
  return fmt::format("the launcher does not know {}{}", in_quotes(word),
                     word == "--node_rank" ? " (did you mean --rank?)" : suggestion(word, known));
}

// Those of python/paddle/distributed/fleet/launch.py.
bool old_launcher_knows(const TypedFlag& flag) {
  const auto is_meant = [word = flag_word(flag)](const std::string& name) { return ("--" + name).starts_with(word); };
  return std::ranges::any_of(
      split("log_dir backend nproc_per_node run_mode gpus selected_gpus xpus selected_xpus ips cluster_topo_path "
            "rank_mapping_path enable_auto_mapping servers workers coordinators heter_workers heter_devices worker_num "
            "coordinator_num server_num heter_worker_num http_port elastic_server elastic_pre_hook job_id np scale "
            "host force"),
      is_meant);
}

std::optional<LaunchFault> old_launcher_fault(const Launcher& launcher) {
  const LaunchLine& line = launcher.line;
  if (line.mode != LaunchLine::Mode::kLegacy) return std::nullopt;
  const auto unknown = std::ranges::find(line.flags, "", &TypedFlag::name);
  const std::string cause = unknown != line.flags.end() ? unknown_flag_clause(*unknown) + ", and there is no master"
                                                        : "the line asks for the old launcher";
  const auto refused = std::ranges::find_if_not(line.flags, old_launcher_knows);
  const bool cpus_on_several = !launcher.gpu_build && line.ips.size() > 1;
  if (refused == line.flags.end() && !cpus_on_several) {
    return LaunchFault{{.id = "launch.not_predicted",
                        .severity = v1::ERROR,
                        .summary = "the old launcher would take over, and Muster does not follow it",
                        .evidence = cause,
                        .fix = "use only the flags of `python -m paddle.distributed.launch --help`"}};
  }
  // A flag that the old launcher knows was meant, so dropping it would change the job.
  const bool droppable = unknown != line.flags.end() && !old_launcher_knows(*unknown);
  return LaunchFault{
      {.id = "launch.old_launcher",
       .summary = "the old launcher would take over, and exit with an error",
       .evidence = fmt::format("{}; the old one {}", cause,
                               refused != line.flags.end() ? "does not know " + in_quotes(flag_word(*refused))
                                                           : "runs CPU jobs on one node only"),
       .fix =
           "use only the flags of `python -m paddle.distributed.launch --help`, and put the script's after its name"},
      droppable ? amend_unknown_flags : nullptr};
}

std::optional<LaunchFault> unknown_flag_fault(const Launcher& launcher) {
  const LaunchLine& line = launcher.line;
  const auto unknown = std::ranges::find(line.flags, "", &TypedFlag::name);
  if (unknown == line.flags.end()) return std::nullopt;
  const bool fatal = script_behind_value(line).has_value();
  return LaunchFault{{.id = "launch.unknown_flag",
                      .severity = fatal ? v1::FAIL : v1::WARN,
                      .summary = fatal ? "the launcher would take a flag's value for the script, and exit with an error"
                                       : "the launcher would ignore a flag",
                      .evidence = unknown_flag_clause(fatal ? line.flags.back() : *unknown),
                      .fix = "correct or remove the flag; the script's own go after its name"},
                     amend_unknown_flags};
}

std::optional<LaunchFault> overridden_flag_fault(const Launcher& launcher) {
  const LaunchLine& line = launcher.line;
  Words clauses;
  for (const auto& [flag, variable] : line.set_by) {
    const auto typed = line.typed(flag);
    if (typed && typed != line.variable(variable))
      clauses.push_back(fmt::format("{}={} replaces --{} {}", variable, line.env.at(variable), flag, *typed));
  }
  if (line.typed("ips") && line.set_by.contains("master") && !line.typed("master"))
    clauses.push_back(line.set_by.at("master") + " names a master, so --ips is not used");
  if (const auto host = line.typed("host"); host && line.host.empty())
    clauses.push_back(fmt::format("--host {} is ignored, since it has no dot", *host));
  if (clauses.empty()) return std::nullopt;
  return LaunchFault{{.id = "launch.overridden",
                      .severity = v1::WARN,
                      .summary = "a flag would have no effect",
                      .evidence = join(clauses, "; "),
                      .fix = "unset the variable if it is left from another job, or else remove the flag"}};
}

// What all launchers of a job have to agree on. A master may go by several names.
std::string shared_value(const Launcher& launcher, const std::string& flag) {
  const LaunchLine& line = launcher.line;
  const bool listed = line.mode == LaunchLine::Mode::kAddressList;
  if (flag == "ips") return listed ? join(line.ips, ",") : "";
  if (flag == "start_port") return listed ? std::to_string(line.start_port) : "";
  if (flag == "master") return line.master.value_or("");
  if (listed || (line.mode == LaunchLine::Mode::kAlone && flag != "nnodes")) return "";
  if (flag == "nnodes") return std::to_string(std::max(line.nnodes, 1));
  if (flag == "sort_ip") return line.sort_ip ? "true" : "false";
  return line.job_id;
}

bool mean_one_master(const LaunchJob& job) {
  const auto meant = [](const Launcher& each) {
    return std::tuple(each.line.mode, each.resolve(each.master_dialled()), each.line.master_port);
  };
  return std::ranges::all_of(job.launchers,
                             [&](const Launcher& each) { return meant(each) == meant(job.launchers[0]); });
}

std::optional<LaunchFault> differing_flag(const LaunchJob& job, const std::string& flag) {
  std::map<std::string, Launchers> by_value;
  for (const auto& launcher : job.launchers) by_value[shared_value(launcher, flag)].push_back(&launcher);
  if (by_value.size() < 2 || (flag == "master" && mean_one_master(job))) return std::nullopt;
  const auto& [usual, most] =
      *std::ranges::max_element(by_value, {}, [](const auto& each) { return each.second.size(); });
  Launchers others;
  for (const auto& launcher : job.launchers) {
    if (shared_value(launcher, flag) != usual) others.push_back(&launcher);
  }
  const auto said = [&](const Launcher& each) {
    const std::string value = shared_value(each, flag);
    return fmt::format("{} is {} on {}", each.origin_of(flag), value.empty() ? "not given" : value, each.name());
  };
  return LaunchFault{{.id = "launch.lines_differ",
                      .nodes = most.size() > others.size() ? launcher_names(others) : Words(),
                      .summary = fmt::format("the nodes disagree on --{}, so the job would never form", flag),
                      .evidence = fmt::format("{}, and {}", said(*others[0]), said(*most[0])),
                      .fix = "give all nodes the same value"},
                     [flag, value = usual](const LaunchJob& /*job*/, Launcher& each) {
                       if (shared_value(each, flag) == value) return;
                       value.empty() ? each.edit.drop_flag(flag) : each.edit.set_flag(flag, value);
                     }};
}

}  // namespace

void find_line_faults(const LaunchJob& job, LaunchFaults& faults) {
  gather_faults(job, faults, [](const Launcher& launcher) {
    auto fault = refusal_of(launcher);
    if (!fault) fault = old_launcher_fault(launcher);
    return fault ? fault : unknown_flag_fault(launcher);
  });
  gather_faults(job, faults, ambiguous_flag_of);
  gather_faults(job, faults, overridden_flag_fault);
}

void find_differing_lines(const LaunchJob& job, LaunchFaults& faults) {
  for (const char* flag : {"master", "ips", "start_port", "nnodes", "job_id", "sort_ip"}) {
    if (auto fault = differing_flag(job, flag)) {
      faults.push_back(*std::move(fault));
      return;
    }
  }
}

}  // namespace muster
