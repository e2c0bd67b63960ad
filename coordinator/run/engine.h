#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "coordinator/checks/check.h"
#include "coordinator/run/fleet.h"

namespace muster {

struct RunObserver {
  std::function<void(const std::string& step, size_t ended, size_t tasks, double elapsed_s)> progress;
  std::function<void()> round_ended;
};

// Gathers a run's evidence: asks the checks for tasks, round after round, and has the fleet run them.
// The record comes with its inputs and its nodes.
class Engine {
 public:
  Engine(Fleet& fleet, v1::Record& record, RunObserver observer = {});

  // `own_jobs` has the nodes whose job is not that of the inputs.
  void take_fingerprints(const std::map<std::string, v1::Job>& own_jobs = {});

  // The checks of the inputs, stage by stage, and the soak.
  void run_checks();

  // One round for a command that is no check. The trials go into the record under `step`.
  void run_step(std::string_view step, Tasks tasks);

 private:
  using Checks = std::vector<const Check*>;

  void run_stage(Checks checks);
  void run_soak(const Checks& checks);
  // True when any task that is not a watch gave a result.
  bool run_round(Tasks tasks, const std::string& label);
  void leave_unrun(const std::vector<v1::Trial*>& trials) const;
  bool out_of_time() const;

  Fleet& fleet_;
  v1::Record& record_;
  RunObserver observer_;
  double last_moment_s_;
};

}  // namespace muster
