#include "coordinator/checks/launch/rehearsed.h"

#include <algorithm>
#include <functional>

#include "coordinator/checks/collective/allreduce.h"

namespace muster {
namespace {

constexpr size_t kMostRehearsals = 3;

std::vector<Words> lines_of(const LaunchJob& job) {
  std::vector<Words> lines;
  for (const auto& launcher : job.launchers) lines.push_back(launcher.edit.words());
  return lines;
}

// Empty unless every launcher gave its own.
std::vector<v1::LaunchRehearsal> rehearsal_results(const LaunchJob& job, const Trials& trials) {
  std::vector<v1::LaunchRehearsal> results;
  for (const auto* trial : trials) {
    if (auto result = result_of<v1::LaunchRehearsal>(*trial)) results.push_back(*std::move(result));
  }
  if (results.size() != job.launchers.size()) results.clear();
  return results;
}

// False when one of them cannot be amended, or nothing changes.
bool amend_all(const LaunchFaults& faults, LaunchJob& job) {
  const auto before = lines_of(job);

  for (const auto& fault : faults) {
    if (!fault.stops_job()) continue;
    if (!fault.amend) return false;
    apply_amendment(fault, job);
  }
  return lines_of(job) != before;
}

}  // namespace

Rehearsed replay_rehearsals(const RunView& run) {
  Rehearsed state{.job = typed_job(run)};
  if (state.job.launchers.empty()) return state;
  const auto typed = lines_of(state.job);
  const auto rounds = by_round(run.trials(kRehearsalCheck));
  for (size_t round = 0; round < kMostRehearsals; ++round) {
    const Diagnosis diagnosis = correct(state.job);
    if (!diagnosis.can_rehearse) break;
    state.corrected = lines_of(state.job) != typed;
    state.pending = round >= rounds.size();
    if (state.pending) break;
    state.trials = rounds[round];
    const auto results = rehearsal_results(state.job, state.trials);
    if (results.empty()) break;
    const LaunchFaults faults = rehearsal_faults(state.job, results);
    std::erase_if(state.faults, std::not_fn(&LaunchFault::stops_job));  // a warning is found again, if it still holds
    state.faults.insert(state.faults.end(), faults.begin(), faults.end());
    state.passed = diagnosis.starts() && std::ranges::none_of(faults, &LaunchFault::stops_job);
    if (!amend_all(faults, state.job)) break;
  }
  return state;
}

}  // namespace muster
