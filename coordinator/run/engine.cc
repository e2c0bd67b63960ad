#include "coordinator/run/engine.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <unordered_map>

#include "common/failure.h"
#include "common/text.h"
#include "coordinator/checks/allocation.h"
#include "coordinator/run/last_moment.h"
#include "coordinator/run/software_scan.h"
#include "coordinator/run/waves.h"

namespace muster {
namespace {

// Long enough for a driver call to stall twice.
constexpr std::chrono::seconds kGpuListDeadline{40};
constexpr std::chrono::seconds kFactsDeadline{15};

// Past the deadline tasks fail unrun, and a check gets this many rounds to see that and conclude.
constexpr unsigned kRoundsPastDeadline = 16;
constexpr unsigned kMostRounds = 100000;

void adopt(Tasks planned, std::string_view check, unsigned round, Tasks& tasks) {
  for (auto& task : planned) {
    task.set_check(std::string(check));
    task.set_round(round);
    tasks.push_back(std::move(task));
  }
}

// A dozen windows show a trend. Long soaks get more of them, up to what a record should hold.
double soak_window_s(double duration_s) {
  return std::clamp(std::min(duration_s / 12, std::max(60.0, duration_s / 240)), 1.0, 300.0);
}

}  // namespace

Engine::Engine(Fleet& fleet, v1::Record& record, RunObserver observer)
    : fleet_(fleet), record_(record), observer_(std::move(observer)), last_moment_s_(last_moment_for_tasks(record)) {}

void Engine::take_fingerprints(const std::map<std::string, v1::Job>& own_jobs) {
  Tasks tasks;
  std::unordered_map<std::string, v1::Node*> nodes;
  const auto scan = software_scan_task(record_.inputs());
  for (auto& node : *record_.mutable_nodes()) {
    if (node.has_absence()) continue;
    nodes[node.name()] = &node;
    // Starting a worker costs more than most of these, so all but NVML share one. After a hang the rest get another.
    const bool running = record_.inputs().job().root().empty();  // the scan is all that a tree can give
    if (running) tasks.push_back(make_task(node.name(), v1::ReadSystemTask(), kFactsDeadline));
    if (scan) tasks.emplace_back(*scan).set_node(node.name());
    if (scan && own_jobs.contains(node.name())) aim_scan_at(own_jobs.at(node.name()), tasks.back());
    if (!running) continue;
    tasks.push_back(make_task(node.name(), v1::FindLibrariesTask(), kFactsDeadline));
    tasks.back().set_retire_worker(true);  // it has loaded them
    tasks.push_back(make_task(node.name(), v1::ListGpusTask(), kGpuListDeadline));
    tasks.back().set_lane("nvml");
  }
  run_step(kFingerprintStep, std::move(tasks));
  store_software(record_);

  for (auto& trial : *record_.mutable_evidence()->mutable_trials()) {
    const auto part = result_of<v1::Fingerprint>(trial);
    if (!part) continue;
    nodes.at(trial.task().node())->mutable_fingerprint()->MergeFrom(*part);
    trial.mutable_outcome()->mutable_result()->clear_value();  // it is stored once, with the node
  }
  last_moment_s_ = last_moment_for_tasks(record_);
}

void Engine::run_step(std::string_view step, Tasks tasks) {
  Tasks adopted;
  adopt(std::move(tasks), step, 0, adopted);
  run_round(std::move(adopted), std::string(step));
}

void Engine::run_checks() {
  std::map<Stage, Checks> stages{{Stage::kAfterLoad, {}}};
  Checks soaking;
  const RunView run(record_);
  for (const auto& check : all_checks()) {
    if (!run.selected(check.id) || would_disturb_other_jobs(run.inputs(), check.id)) continue;
    stages[check.stage].push_back(&check);
    if (check.soak != nullptr) soaking.push_back(&check);
  }
  for (const auto& [stage, checks] : stages) {
    if (stage == Stage::kAfterLoad && record_.inputs().level() == v1::SOAK) run_soak(soaking);
    run_stage(checks);
  }
  record_.mutable_evidence()->set_seconds(fleet_.elapsed_s());
  record_.mutable_evidence()->set_complete(!fleet_.interrupted());
}

void Engine::run_stage(Checks checks) {
  unsigned late_rounds = 0;
  for (unsigned round = 0; !checks.empty() && round < kMostRounds && late_rounds < kRoundsPastDeadline; ++round) {
    if (fleet_.interrupted()) return;
    const RunView run(record_);
    Tasks tasks;
    Checks going_on;
    std::vector<std::string_view> ids;
    for (const Check* check : checks) {
      Tasks planned = check->next != nullptr && run.inputs().job().root().empty() ? check->next(run, round) : Tasks();
      if (planned.empty()) {
        record_.mutable_evidence()->add_finished_checks(std::string(check->id));
        continue;
      }
      adopt(std::move(planned), check->id, round, tasks);
      going_on.push_back(check);
      ids.push_back(check->id);
    }
    checks = std::move(going_on);
    if (out_of_time()) ++late_rounds;
    run_round(std::move(tasks), join(ids, ", ") + (round > 0 ? fmt::format(", round {}", round + 1) : ""));
  }
}

void Engine::run_soak(const Checks& checks) {
  const double window_s = soak_window_s(record_.inputs().soak_s());
  const double end_s = fleet_.elapsed_s() + record_.inputs().soak_s();
  constexpr unsigned kMostFruitlessWindows = 3;
  unsigned fruitless = 0;
  for (unsigned window = 1; window == 1 || fleet_.elapsed_s() + window_s / 2 < end_s; ++window) {
    if (fleet_.interrupted()) return;
    const RunView run(record_);
    Tasks tasks;
    for (const Check* check : checks) {
      adopt(check->soak(run, std::chrono::milliseconds(static_cast<int64_t>(window_s * 1000))), check->id, 0, tasks);
    }
    for (auto& task : tasks) task.set_soak_window(window);
    const double started_s = fleet_.elapsed_s();
    const bool last = tasks.empty() || out_of_time();
    const bool measured = run_round(std::move(tasks), fmt::format("soak, {:.0f} s left", end_s - started_s));
    fruitless = measured && fleet_.elapsed_s() - started_s > window_s / 100 ? 0 : fruitless + 1;
    if (last || fruitless == kMostFruitlessWindows) return;
  }
}

bool Engine::run_round(Tasks tasks, const std::string& label) {
  if (tasks.empty()) return false;
  give_job_libraries(record_, tasks);
  auto& evidence = *record_.mutable_evidence();
  std::vector<v1::Trial*> trials;
  for (auto& task : tasks) {
    task.set_id(evidence.trials_size() + 1);
    trials.push_back(evidence.add_trials());
    *trials.back()->mutable_task() = std::move(task);
  }

  if (out_of_time()) {
    leave_unrun(trials);
    return false;
  }
  size_t earlier = 0;
  for (const auto& wave : waves_of(trials, record_.inputs().most_pairs())) {
    if (earlier > 0 && (out_of_time() || fleet_.interrupted())) {
      leave_unrun(wave);
      continue;
    }
    fleet_.run_round(wave, last_moment_s_, [&](size_t ended) {
      if (observer_.progress) observer_.progress(label, earlier + ended, trials.size(), fleet_.elapsed_s());
    });
    earlier += wave.size();
  }
  if (auto losses = fleet_.take_losses(); !losses.empty()) {
    for (auto& node : *record_.mutable_nodes()) {
      if (const auto lost = losses.find(node.name()); lost != losses.end()) *node.mutable_absence() = lost->second;
    }
  }
  evidence.set_seconds(fleet_.elapsed_s());
  if (observer_.round_ended) observer_.round_ended();
  return std::any_of(trials.begin(), trials.end(),
                     [](const v1::Trial* trial) { return !trial->task().watch() && trial->outcome().has_result(); });
}

void Engine::leave_unrun(const std::vector<v1::Trial*>& trials) const {
  const auto late = make_failure(
      v1::Failure::DEADLINE,
      out_of_time() ? fmt::format("the run's {:g} s were over before it could start", record_.inputs().timeout_s())
                    : "the run was interrupted");
  for (auto* trial : trials) *trial->mutable_outcome() = failed_outcome(trial->task().id(), late);
}

bool Engine::out_of_time() const { return fleet_.elapsed_s() >= last_moment_s_; }

}  // namespace muster
