// The pace of each CPU, with all of them busy.
#include <algorithm>
#include <thread>

#include "common/numbers.h"
#include "kernels/host/allowance.h"
#include "kernels/host/cpus.h"
#include "kernels/runtime/worker.h"
#include "muster/v1/host_cpu.pb.h"

namespace muster {
namespace {

struct Pace {
  double steps_per_second = 0;
  double cpu_share = 0;
  // Keeps the compiler from dropping the chain.
  uint64_t last_value = 0;
};

Pace pace_of(unsigned cpu, std::chrono::milliseconds length) {
  constexpr unsigned kStepsBetweenLooks = 20000;
  pin_to_cpu(cpu);
  const double cpu_before = cpu_seconds(CLOCK_THREAD_CPUTIME_ID);
  const auto start = Clock::now();
  uint64_t value = cpu;
  double steps = 0;
  do {
    for (unsigned step = 0; step < kStepsBetweenLooks; ++step) value = scramble(value);
    steps += kStepsBetweenLooks;
  } while (Clock::now() - start < length);
  const double seconds = seconds_since(start);
  return {steps / seconds, (cpu_seconds(CLOCK_THREAD_CPUTIME_ID) - cpu_before) / seconds, value};
}

v1::HostCpuResult measure_host_cpu(const v1::HostCpuTask& task, TaskContext& /*context*/) {
  auto cpus = cpus_of_this_process();
  if (const auto quota = read_cgroup_allowance("/").cpus)
    cpus.resize(std::clamp<size_t>(static_cast<size_t>(*quota), 1, cpus.size()));
  std::vector<Pace> paces(cpus.size());
  {
    std::vector<std::jthread> threads;
    threads.reserve(cpus.size());
    for (size_t each = 0; each < cpus.size(); ++each)
      threads.emplace_back(
          [&, each] { paces[each] = pace_of(cpus[each], std::chrono::milliseconds(task.milliseconds())); });
  }
  std::ranges::sort(paces, {}, &Pace::steps_per_second);
  const Pace& low = paces[paces.size() / 4];
  v1::HostCpuResult result;
  result.set_threads(cpus.size());
  result.set_mega_steps_per_second(low.steps_per_second / 1e6);
  result.set_cpu_share(low.cpu_share);
  return result;
}

const TaskHandler kHostCpuHandler(measure_host_cpu);

}  // namespace
}  // namespace muster
