// launch.communicator: NCCL forms the job's communicator, over exactly its ranks and devices and with its variables.
#include <algorithm>
#include <climits>
#include <map>

#include "coordinator/checks/collective/allreduce.h"
#include "coordinator/checks/collective/attempt.h"
#include "coordinator/checks/gpu/availability.h"
#include "coordinator/checks/launch/rehearsed.h"
#include "coordinator/checks/nccl/ranks.h"

namespace muster {
namespace {

constexpr std::string_view kCommunicatorCheck = "launch.communicator";

// The launchers of each job, in the order of their ranks.
std::vector<Launchers> jobs_to_form(const LaunchJob& job) {
  std::vector<Launchers> jobs;
  for (const auto& launcher : job.launchers) {
    if (launcher.backend != "nccl" || job.world_of(launcher) < 2) continue;
    if (jobs.empty() || job.apart()) jobs.emplace_back();
    jobs.back().push_back(&launcher);
  }
  for (auto& launchers : jobs)
    std::ranges::stable_sort(launchers, {}, [](const Launcher* each) { return each->place.value_or(INT_MAX); });
  return jobs;
}

// Empty when one of the GPUs cannot take a rank now.
NcclRanks ranks_of_launchers(const Launchers& launchers) {
  NcclRanks ranks;
  for (const auto* launcher : launchers) {
    for (int worker = 0; worker < launcher->workers; ++worker) {
      const v1::Gpu* gpu = launcher->gpu_of(worker);
      if (gpu == nullptr || state_of(*launcher->node, *gpu) != GpuState::kFree) return {};
      ranks.push_back({.node = launcher->node, .gpu = gpu, .uuid = gpu->uuid()});
    }
  }
  return ranks;
}

Tasks communicator_tasks(const RunView& run, const Launchers& launchers, unsigned round) {
  const NcclRanks ranks = ranks_of_launchers(launchers);
  if (ranks.empty()) return {};
  v1::AllReducePlan plan;
  plan.add_precisions(v1::FP32);
  plan.set_measure_ms(20);
  plan.set_max_mib(1);
  plan.set_seed(seed_for(run, kCommunicatorCheck, round));
  Tasks tasks = make_nccl_allreduce(run, ranks, plan, launchers.front()->name());
  auto task = tasks.begin();
  for (const auto* launcher : launchers) {
    const bool names_plugin = launcher->line.variable("NCCL_NET_PLUGIN").has_value();
    for (int worker = 0; worker < launcher->workers; ++worker, ++task) {
      for (const auto& [name, value] : launcher->line.env) {
        if (reaches_nccl_ranks(name, value, names_plugin)) set_variable(*task, name, value);
      }
    }
  }
  return tasks;
}

// The typed line's communicator alone: a corrected line may have unset what every NCCL task of the run is given.
bool can_form(const RunView& run, const Rehearsed& state) {
  return !state.job.launchers.empty() && !state.corrected &&
         (state.passed || (state.pending && !run.selected(kRehearsalCheck)));
}

// Each job's tries, in order.
std::map<std::string, std::vector<Attempt>> communicator_attempts(const RunView& run) {
  std::map<std::string, Trials> by_job;
  for (const auto* trial : run.trials(kCommunicatorCheck)) by_job[trial->task().group().name()].push_back(trial);
  std::map<std::string, std::vector<Attempt>> attempts;
  for (const auto& [name, trials] : by_job) {
    for (auto& ranks : by_round(trials)) attempts[name].emplace_back(std::move(ranks));
  }
  return attempts;
}

Tasks next_communicator(const RunView& run, unsigned round) {
  if (round > 1) return {};
  const Rehearsed state = replay_rehearsals(run);
  if (!can_form(run, state)) return {};
  auto attempts = communicator_attempts(run);
  Tasks tasks;
  for (const auto& launchers : jobs_to_form(state.job)) {
    const auto& tries = attempts[launchers.front()->name()];
    const bool broke = !tries.empty() && (tries.back().any_failed_with(v1::Failure::CALL_FAILED) ||
                                          tries.back().any_failed_with(v1::Failure::CRASHED));
    if (round > 0 && !broke) continue;
    const Tasks of_job = communicator_tasks(run, launchers, round);
    tasks.insert(tasks.end(), of_job.begin(), of_job.end());
  }
  return tasks;
}

void report_communicator(const std::vector<Attempt>& tries, ResultDraft& result) {
  const Attempt& last = tries.back();
  for (const auto& attempt : tries) attempt.report_wrong_results("NCCL", result);
  if (!last.complete()) {
    last.report_failures("NCCL", tries.size() > 1, result);
    return;
  }
  result.measure("ranks", static_cast<double>(last.ranks().size()), "");
  result.note(last.description());
  if (tries.size() > 1) result.note("it formed at the second try");
}

void assess_communicator(const RunView& run, Assessment& out) {
  const Rehearsed state = replay_rehearsals(run);
  if (!can_form(run, state)) {
    out.add(names_of(run.nodes()))
        .skip(run.inputs().launches().empty() ? "no launch line was given" : "the job would not get so far");
    return;
  }
  const auto jobs = jobs_to_form(state.job);
  if (jobs.empty()) out.add(state.job.names()).skip("the job has no two ranks that use NCCL");
  auto attempts = communicator_attempts(run);
  for (const auto& launchers : jobs) {
    auto& result = out.add(launcher_names(launchers));
    const auto& tries = attempts[launchers.front()->name()];
    if (tries.empty()) {
      result.not_measured("one of the job's GPUs is busy, or cannot be used");
    } else {
      report_communicator(tries, result);
    }
  }
}

const CheckRegistration kCommunicatorRegistration(
    {.id = kCommunicatorCheck,
     .purpose = "NCCL forms a communicator of the job's ranks and devices",
     .stage = Stage::kLaunch,
     .needs = kLaunchPlanCheck,
     .next = next_communicator,
     .assess = assess_communicator});

}  // namespace
}  // namespace muster
