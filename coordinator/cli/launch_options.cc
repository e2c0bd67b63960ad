#include "coordinator/cli/launch_options.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "common/errors.h"
#include "common/job_variables.h"
#include "common/listed_variables.h"
#include "common/text.h"
#include "coordinator/cli/job_options.h"
#include "coordinator/inputs/host_list.h"
#include "coordinator/inputs/launch_line.h"

namespace muster {
namespace {

// The one for all nodes comes first.
std::vector<v1::Launch> launches_given(const Settings& settings, const Environment& environment,
                                       const std::string& workdir) {
  std::vector<v1::Launch> launches;
  if (settings.has(kLaunchSetting)) launches.push_back(make_launch(settings.all(kLaunchSetting), environment, workdir));
  for (const auto& value : settings.all("launch-on")) {
    const size_t equals = value.find('=');
    const std::string hosts = value.substr(0, equals);
    if (equals == std::string::npos || hosts.empty() || hosts.find(' ') != std::string::npos)
      settings.refuse("launch-on", fmt::format("{} is not HOSTS=LINE", in_quotes(value)));
    const v1::Launch launch = make_launch({value.substr(equals + 1)}, environment, workdir);
    for (const auto& host : expand_host_list(hosts)) {
      if (std::ranges::count(launches, host.label(), &v1::Launch::node) > 0)
        settings.refuse("launch-on", fmt::format("{} is given two lines", host.label()));
      launches.emplace_back(launch).set_node(host.label());
    }
  }
  return launches;
}

// A line whose script is here was typed in the job's folder.
void assume_own_folder(v1::Launch& launch) {
  std::error_code error;
  const std::filesystem::path script(parse_launch_line(launch).script);
  if (launch.workdir().empty() && script.is_relative() && std::filesystem::is_regular_file(script, error))
    launch.set_workdir(printable(std::filesystem::current_path(error).string()));
}

void drop_checks_of_launch(const Settings& settings, v1::Inputs& inputs) {
  const auto needs_line = [](const std::string& id) {
    return id == "launch.plan" || id == "launch.rehearsal" || id == "launch.communicator";
  };
  auto& checks = *inputs.mutable_checks();
  checks.erase(std::remove_if(checks.begin(), checks.end(), needs_line), checks.end());
  if (checks.empty())
    settings.refuse("only", "the launch checks need the job's line: add -- python -m paddle.distributed.launch ...");
}

}  // namespace

Flags launch_flags() {
  return {{"launch-on", "HOSTS=LINE", "The launch line of these nodes, where it is not the one after --; may repeat"}};
}

Settings with_hosts_of_launch(Settings settings) {
  if (!settings.has(kLaunchSetting)) return settings;
  const auto is_on_command_line = [&](const std::string& name) {
    return settings.has(name) && !settings.outranks(kLaunchSetting, name);
  };
  if (std::ranges::any_of(Words{"hosts", "hostfile", "local"}, is_on_command_line)) return settings;
  const Words ips = parse_launch_line(make_launch(settings.all(kLaunchSetting), given_variables(settings), "")).ips;
  const bool is_this_machine = ips.size() == 1 && (ips[0].starts_with("127.") || ips[0] == "localhost");
  if (!ips.empty() && !is_this_machine) settings.set("hosts", ips, Settings::Source::kFlag, "--ips");
  return settings;
}

void read_launches(const Settings& settings, v1::Inputs& inputs) {
  Environment environment = given_variables(settings);
  if (inputs.local()) environment.merge(current_environment());
  auto launches = launches_given(settings, environment, inputs.job().workdir());
  if (launches.empty()) {
    drop_checks_of_launch(settings, inputs);
    return;
  }
  for (auto& launch : launches) {
    assume_own_folder(launch);
    *inputs.add_launches() = launch;
  }
  share_launch_with_checks(launches.front(), inputs);
}

void share_launch_with_checks(const v1::Launch& launch, v1::Inputs& inputs) {
  const LaunchLine line = parse_launch_line(launch);
  auto& job = *inputs.mutable_job();
  if (job.workdir().empty()) job.set_workdir(line.workdir);
  if (job.python().empty() && line.wrappers.hides_python.empty()) {
    job.set_python(line.interpreter);
    job.set_python_given(inputs.launches_size() == 1 && line.interpreter.starts_with('/'));
  }
  if (inputs.launches_size() > 1) return;  // one node's variables are not the job's

  job.clear_env();
  inputs.clear_env();
  for (const auto& [name, value] : line.env) {
    if (!is_listed_job_variable(name)) continue;
    auto& variable = *job.add_env();
    variable.set_name(name);
    variable.set_value(value);
    if (is_allowed_job_variable(name)) *inputs.add_env() = variable;
  }
  // --gpus names GPUs as CUDA_VISIBLE_DEVICES does, so the loads leave the others alone.
  const auto visible = line.variable("CUDA_VISIBLE_DEVICES");
  const auto is_visible = [&](const std::string& device) {
    return !visible || std::ranges::count(split(*visible, ","), trim(device)) > 0;
  };
  if (line.devices.empty() || !std::ranges::all_of(line.devices, is_visible)) return;
  auto& variables = *inputs.mutable_env();
  auto& chosen =
      visible ? *std::ranges::find(variables, "CUDA_VISIBLE_DEVICES", &v1::Variable::name) : *variables.Add();
  chosen.set_name("CUDA_VISIBLE_DEVICES");
  chosen.set_value(join(line.devices, ","));
}

}  // namespace muster
