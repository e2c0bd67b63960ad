#include "coordinator/checks/deep/real_paddle.h"

#include <algorithm>

#include "common/text.h"
#include "coordinator/checks/gpu/availability.h"
#include "coordinator/checks/gpu/selection.h"
#include "coordinator/checks/launch/job.h"
#include "coordinator/inputs/launch_line.h"
#include "muster/v1/real_paddle.pb.h"
#include "muster/v1/software.pb.h"

namespace muster {
namespace {

Environment real_paddle_variables(const RunView& run, const v1::Node& node) {
  Environment variables;
  for (const auto& variable : run.software(node)->variables()) variables[variable.name()] = variable.value();
  if (const auto* launch = launch_for(run, node)) {
    for (const auto& [name, value] : environment_of(*launch)) variables[name] = value;
  }
  // Agents of `--local` share their GPUs, which NCCL allows only to ranks that it takes for different hosts.
  if (run.inputs().local() && run.live_nodes().size() > 1) variables["NCCL_HOSTID"] = node.name();
  return variables;
}

// Python's last word on an exception is "NameError: ...", unindented.
bool names_an_exception(std::string_view line) {
  const std::string_view name = line.substr(0, line.find(": "));
  return name.find(' ') == std::string_view::npos && (name.ends_with("Error") || name.ends_with("Exception"));
}

std::string last_exception_in(const google::protobuf::RepeatedPtrField<std::string>& lines) {
  const auto found = std::find_if(lines.rbegin(), lines.rend(), names_an_exception);
  return found == lines.rend() ? "" : *found;
}

}  // namespace

std::string real_paddle_obstacle(const RunView& run, const v1::Node& node) {
  const auto* software = run.software(node);
  if (software == nullptr) return "the node's software was not read";
  if (software->python().path().empty()) return "the job's Python was not found";
  if (!software->python().error().empty()) return software->python().path() + ": " + software->python().error();
  const auto is_busy = [&](const v1::Gpu* gpu) { return state_of(node, *gpu) == GpuState::kBusy; };
  return std::ranges::any_of(select_gpus(run, node).gpus, is_busy) ? "another process uses one of the job's GPUs" : "";
}

bool report_real_paddle_obstacles(const RunView& run, Assessment& out) {
  bool any = false;
  for (const auto* node : run.live_nodes()) {
    const std::string obstacle = real_paddle_obstacle(run, *node);
    if (obstacle.empty()) continue;
    any = true;
    out.add({node->name()})
        .find({.id = "launch.deep_not_run",
               .severity = v1::ERROR,
               .nodes = {node->name()},
               .summary = "the job's Paddle could not be tried",
               .evidence = obstacle,
               .fix = "name the job's interpreter with --python, and run while the job's GPUs are free"});
  }
  return any;
}

uint32_t real_paddle_limit_ms(const RunView& run) {
  // Importing Paddle from a cold network file system can take a minute, and a launch does it twice.
  constexpr double kLongestSeconds = 180;
  constexpr double kReturnSeconds = 3;
  double spent_s = 0;
  const auto include = [&](const Trials& trials) {
    for (const auto* trial : trials) spent_s = std::max(spent_s, trial->ended_s());
  };
  include(run.trials(kFingerprintStep));
  for (const auto& check : run.inputs().checks()) include(run.trials(check));
  const double left_s = run.inputs().timeout_s() - run.inputs().soak_s() - spent_s - kReturnSeconds;
  return 1000 *
         std::clamp(left_s / (run.selected(kRunCheckId) && run.selected(kRealJobId) ? 2 : 1), 0.1, kLongestSeconds);
}

v1::Task make_real_paddle_task(const RunView& run, const v1::Node& node, v1::RealPaddleTask spec, bool as_typed) {
  constexpr std::chrono::seconds kWorkersDelay{30};
  spec.set_python(run.software(node)->python().path());
  const Environment variables = real_paddle_variables(run, node);
  for (const auto& [name, value] : variables) {
    auto& variable = *spec.add_env();
    variable.set_name(name);
    variable.set_value(value);
  }

  const GpuSelection selection = select_gpus(run, node);
  std::vector<std::string> gpus;
  for (const auto* gpu : selection.gpus) {
    if (state_of(node, *gpu) == GpuState::kFree) gpus.push_back(gpu->uuid());
  }
  if (!as_typed && !gpus.empty()) {
    spec.set_visible_devices(join(gpus, ","));
  } else if (variables.contains("CUDA_VISIBLE_DEVICES")) {
    spec.set_visible_devices(variables.at("CUDA_VISIBLE_DEVICES"));
  } else if (selection.source == "CUDA_VISIBLE_DEVICES") {
    spec.set_visible_devices(selection.value);
  }

  // A launch may first have to wait for another node's run_check().
  v1::Task task = make_task(node.name(), spec, std::chrono::milliseconds(2 * spec.limit_ms()) + kWorkersDelay);
  task.mutable_gpus()->Add(gpus.begin(), gpus.end());
  task.set_retire_worker(true);  // which ends all that Paddle started
  return task;
}

void report_real_paddle_unrun(const v1::Trial& trial, ResultDraft& result) {
  if (trial.outcome().failure().kind() != v1::Failure::REFUSED) return result.task_failed(trial);
  result.find({.id = "launch.deep_refused",
               .severity = v1::ERROR,
               .nodes = {trial.task().node()},
               .summary = "the agent may not run the job's Python",
               .evidence = trial.outcome().failure().message(),
               .fix = "check with `muster run`, srun or --ssh, whose agents are your own; or give this one --tls-dir, "
                      "--job-user, and --job-libraries with the environment and its base interpreter"});
}

std::string telling_line(const v1::RealPaddleRun& paddle) {
  for (const auto& rank : paddle.ranks()) {
    if (std::string line = last_exception_in(rank.log()); !line.empty()) return line;
  }
  if (std::string line = last_exception_in(paddle.output()); !line.empty()) return line;
  for (const auto& rank : paddle.ranks()) {
    if (!rank.log().empty()) return *rank.log().rbegin();
  }
  return paddle.output().empty() ? "it printed nothing" : *paddle.output().rbegin();
}

}  // namespace muster
