#pragma once

#include <algorithm>
#include <atomic>
#include <thread>

#include "common/numbers.h"

namespace muster {

// A wait looks at its flag this often.
inline constexpr std::chrono::milliseconds kWaitStep{20};

// How long a wait may last: until a moment, or until a flag is raised.
struct Patience {
  Clock::time_point until;
  const std::atomic<bool>* cancel = nullptr;

  static Patience of(double seconds, const std::atomic<bool>* flag = nullptr) {
    return {Clock::now() + std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(seconds)), flag};
  }

  bool cancelled() const { return cancel != nullptr && *cancel; }
  bool over() const { return cancelled() || Clock::now() >= until; }
  double seconds_left() const { return std::max(0.0, -seconds_since(until)); }
  Patience at_most(double seconds) const { return {std::min(until, of(seconds).until), cancel}; }
  Patience at_least(double seconds) const { return {std::max(until, of(seconds).until), cancel}; }

  void sit_out() const {
    while (!over()) std::this_thread::sleep_for(kWaitStep);
  }
};

}  // namespace muster
