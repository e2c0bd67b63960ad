#include "kernels/net/pause_meter.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "common/numbers.h"
#include "common/unique_fd.h"

namespace muster {
namespace {

constexpr std::chrono::milliseconds kBeat{5};
// Timers and sleeping processors make any wake-up this late.
constexpr double kUsualLatenessS = 0.002;

Pauses note_pauses(Clock::time_point due, const std::future<void>& stop) {
  Pauses pauses;
  double queued_before = 0;
  for (bool last = false;; due = Clock::now() + kBeat, last = stop.wait_until(due) == std::future_status::ready) {
    const double queued = seconds_queued_for_processor();
    if (const double late = seconds_since(due); late > kUsualLatenessS) {
      const double in_queue = std::min(late, queued - queued_before);
      pauses.queued_s += in_queue;
      if (late - in_queue > kUsualLatenessS) pauses.stood_still_s += late - in_queue;
      pauses.longest_s = std::max(pauses.longest_s, late);
    }
    queued_before = queued;
    if (last) return pauses;
  }
}

}  // namespace

PauseMeter::PauseMeter() { pauses_ = std::async(std::launch::async, note_pauses, Clock::now(), stop_.get_future()); }

Pauses PauseMeter::finish() {
  stop_.set_value();
  return pauses_.get();
}

double seconds_queued_for_processor() {
  thread_local const UniqueFd kCounts(::open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC));
  std::array<char, 96> text{};  // nanoseconds run, nanoseconds queued, turns
  if (::pread(kCounts.get(), text.data(), text.size() - 1, 0) <= 0) return 0;
  char* after_first = nullptr;
  std::strtoull(text.data(), &after_first, 10);
  return static_cast<double>(std::strtoull(after_first, nullptr, 10)) / kGiga;
}

}  // namespace muster
