// All that a run has read of each GPU.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "coordinator/checks/run_view.h"
#include "muster/v1/gpu_health.pb.h"

namespace muster {

// Fewer may have caught the GPU between two states.
inline constexpr unsigned kFewestTellingSamples = 3;

inline constexpr std::string_view kGpuHealthCheck = "gpu.health";
inline constexpr std::string_view kGpuXidCheck = "gpu.xid";

struct GpuHistory {
  // Of the readings in which the GPU answered to the end, in order of time.
  std::vector<v1::GpuCounters> counters;
  std::vector<v1::GpuActivity> activities;
  v1::GpuSettings settings;
  // From the start of the first reading to the end of the last.
  double seconds = 0;
  // Why the driver lost it.
  std::string error;

  // The sum of a counter's rises, which is right also when it was reset in between. Empty unless read twice.
  std::optional<uint64_t> rise(bool (v1::GpuCounters::*present)() const,
                               uint64_t (v1::GpuCounters::*counter)() const) const;
  // The highest value of a sensor; 0 when it was never read.
  template <typename Number>
  Number peak(Number (v1::GpuActivity::*sensor)() const) const {
    Number highest = 0;
    for (const auto& activity : activities) highest = std::max(highest, (activity.*sensor)());
    return highest;
  }
  bool seen_under_load() const;
};

// The trials of ReadGpuHealthTask, in order of time.
Trials gpu_health_trials(const RunView& run);

// By UUID.
std::map<std::string, GpuHistory> gpu_histories(const RunView& run);

// False for a run that only reads, such as `muster doctor`'s.
bool loads_gpus(const RunView& run);

// By UUID: the processes other than Muster's that computed on a GPU during the run.
std::map<std::string, std::vector<std::string>> find_intruders(const RunView& run);

}  // namespace muster
