// Faults of the script and the log folder.
#include <fmt/core.h>

#include <algorithm>

#include "coordinator/checks/launch/faults.h"

namespace muster {
namespace {

// Null when it was not looked at.
const v1::LaunchSurvey::Path* surveyed_path(const Launcher& launcher, const std::string& path) {
  const auto& paths = launcher.survey->paths();
  const auto found = std::ranges::find(paths, path_in_job(launcher.line, path), &v1::LaunchSurvey::Path::path);
  return found == paths.end() ? nullptr : &*found;
}

// A daemon has another user, and may have other mounts.
bool sees_as_job(const LaunchJob& job) { return agents_are_jobs_own(job.run->inputs()); }

// Empty when nothing is wrong, or known.
std::string script_problem(const Launcher& launcher) {
  if (const auto* python = surveyed_path(launcher, launcher.line.interpreter);
      python != nullptr && python->found() != python->path())
    return fmt::format("the interpreter {} does not exist on {}", python->path(), launcher.name());
  const std::string& script = launcher.line.script;
  const auto* seen = surveyed_path(launcher, script);
  const bool by_python = script.ends_with(".py") || script.ends_with(".pyxes");
  if (seen == nullptr || (!by_python && script.find('/') == std::string::npos)) return "";  // PATH may have it
  if (seen->found() != seen->path()) return fmt::format("{} does not exist on {}", seen->path(), launcher.name());
  if (by_python || (seen->executable() && !seen->folder())) return "";
  return fmt::format("{} on {} is neither a .py file nor executable", seen->path(), launcher.name());
}

std::optional<LaunchFault> log_folder_fault(const LaunchJob& job, const Launcher& launcher) {
  const auto* seen = surveyed_path(launcher, launcher.line.log_dir);
  if (seen == nullptr || (seen->folder() && seen->unwritable().empty())) return std::nullopt;
  const bool certain = !seen->folder() || sees_as_job(job);
  return LaunchFault{{.id = "launch.log_folder",
                      .severity = certain ? v1::FAIL : v1::WARN,
                      .summary = certain ? "the log folder cannot be written, so the launcher would exit with an error"
                                         : "the agent could not write the log folder, and the job may not either",
                      .evidence = fmt::format("on {}, {}: {}", launcher.name(), seen->found(),
                                              seen->folder() ? seen->unwritable() : "not a folder"),
                      .fix = "give a --log_dir that the job's user can write on every node"}};
}

}  // namespace

void find_file_faults(const LaunchJob& job, LaunchFaults& faults) {
  const bool certain = sees_as_job(job) || std::ranges::any_of(job.launchers, [](const Launcher& each) {
                         return script_problem(each).empty();
                       });
  gather_faults(job, faults, [&](const Launcher& launcher) -> std::optional<LaunchFault> {
    const std::string problem = script_problem(launcher);
    if (problem.empty()) return std::nullopt;
    return LaunchFault{{.id = "launch.missing_file",
                        .severity = certain ? v1::FAIL : v1::WARN,
                        .summary = certain
                                       ? "the script cannot be run, so the launcher would exit with an error"
                                       : "no agent sees the script; unless the job has mounts of its own, it will fail",
                        .evidence = problem,
                        .fix = "put the file at this path on every node, or name the job's folder with --workdir"}};
  });
  gather_faults(job, faults, [&](const Launcher& launcher) { return log_folder_fault(job, launcher); });
}

}  // namespace muster
