// The rehearsals of a run so far. The first is of the line as corrected from the survey, and each later one of the line
// as corrected from the rehearsal before.
#pragma once

#include <string_view>

#include "coordinator/checks/check.h"
#include "coordinator/checks/launch/diagnosis.h"

namespace muster {

inline constexpr std::string_view kRehearsalCheck = "launch.rehearsal";
inline constexpr const char* kMasterService = "master";
inline constexpr const char* kStoreService = "store";
inline constexpr const char* kEtcdService = "etcd";
// In a larger job, a node hears only of this many neighbours.
inline constexpr uint32_t kRehearsedPeers = 64;

struct Rehearsed {
  // With the latest lines.
  LaunchJob job;
  // Those lines are not the typed ones.
  bool corrected = false;
  // They have yet to be rehearsed.
  bool pending = false;
  // They were, and nothing at all stands against them.
  bool passed = false;
  LaunchFaults faults;
  // Of the last rehearsal.
  Trials trials;
};

Rehearsed replay_rehearsals(const RunView& run);

// One task for each launcher, in their order.
Tasks rehearsal_tasks(const LaunchJob& job);

// From each launcher's result, in their order.
LaunchFaults rehearsal_faults(const LaunchJob& job, const std::vector<v1::LaunchRehearsal>& results);

}  // namespace muster
