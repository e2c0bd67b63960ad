#include "kernels/collective/timed_allreduce.h"

#include <algorithm>
#include <vector>

#include "common/numbers.h"

namespace muster {
namespace {

constexpr size_t kLatencyElements = 4;
constexpr size_t kFirstBytes = size_t{64} << 10U;
constexpr size_t kFewestIterations = 3;

class AllReduceTimer {
 public:
  AllReduceTimer(AllReduceBackend& backend, const v1::AllReducePlan& plan)
      : backend_(backend),
        budget_s_(plan.measure_ms() / 1000.0),
        max_bytes_(std::max(plan.max_mib() * kMebibyte, kFirstBytes)),
        seed_(plan.seed()) {}

  v1::AllReduceSample measure() {
    measure_latency();
    const auto [bytes, seconds] = find_size();
    measure_bandwidth(bytes, seconds);
    return sample_;
  }

 private:
  struct Size {
    size_t bytes;
    double seconds;
  };

  double run(size_t elements, unsigned repeats) {
    seed_ = scramble(seed_);
    return backend_.slowest(backend_.run_verified(elements, repeats, seed_, sample_));
  }

  static unsigned repeats_within(double budget_s, double seconds, double most) {
    return static_cast<unsigned>(std::clamp(budget_s / std::max(seconds, 1e-9), 1.0, most));
  }

  void measure_latency() {
    run(kLatencyElements, 1);  // the first one opens the connections
    const double rough_s = run(kLatencyElements, 1);
    sample_.set_latency_s(run(kLatencyElements, repeats_within(budget_s_ / 20, rough_s, 100)));
  }

  // Grows the message until one all-reduce fills a good part of the time, and is more than latency, which ranks that
  // share a GPU have in tens of milliseconds. The last step is the warm-up.
  Size find_size() {
    const double target_s = std::min(std::max(budget_s_ / 6, 3 * sample_.latency_s()), 0.25);
    for (size_t bytes = kFirstBytes;;) {
      const size_t elements = bytes / backend_.element_bytes();
      double seconds = run(elements, 1);
      // A new size may open more connections, and that pause must not pass for a slow link.
      if (seconds >= target_s && bytes < max_bytes_) seconds = std::min(seconds, run(elements, 1));
      if (seconds >= target_s || bytes == max_bytes_) return {bytes, seconds};
      auto& step = *sample_.add_smaller();
      step.set_bytes(static_cast<double>(bytes));
      step.set_seconds(seconds);
      const double moving_s = seconds - sample_.latency_s();
      bytes = std::min(bytes * (moving_s * 16 < target_s ? 8 : moving_s * 4 < target_s ? 4 : 2), max_bytes_);
    }
  }

  void measure_bandwidth(size_t bytes, double rough_s) {
    unsigned repeats = repeats_within(budget_s_ / 10, rough_s, 20);
    // The latency is then a round of turns, which a timing must dwarf.
    if (backend_.takes_turns()) repeats = std::max(repeats, repeats_within(30 * sample_.latency_s(), rough_s, 5));
    std::vector<double> times;
    const auto start = Clock::now();
    do {
      times.push_back(run(bytes / backend_.element_bytes(), repeats));
    } while (times.size() < kFewestIterations || backend_.slowest(seconds_since(start)) < budget_s_);
    sample_.set_bytes(static_cast<double>(bytes));
    sample_.set_seconds(median(times));
    sample_.set_iterations(times.size() * repeats);
  }

  AllReduceBackend& backend_;
  double budget_s_;
  size_t max_bytes_;
  uint64_t seed_;
  v1::AllReduceSample sample_;
};

}  // namespace

v1::AllReduceSample time_allreduce(AllReduceBackend& backend, const v1::AllReducePlan& plan) {
  return AllReduceTimer(backend, plan).measure();
}

}  // namespace muster
