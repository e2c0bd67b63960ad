#include "kernels/host/cpus.h"

#include <sched.h>

#include <array>

#include "common/numbers.h"
#include "kernels/runtime/worker.h"

namespace muster {
namespace {

constexpr size_t kMostCpus = 8192;
using CpuSet = std::array<cpu_set_t, kMostCpus / CPU_SETSIZE>;

}  // namespace

std::vector<unsigned> cpus_of_this_process() {
  CpuSet set{};
  if (::sched_getaffinity(0, sizeof set, set.data()) != 0) throw TaskError::system_call_failed("sched_getaffinity");
  std::vector<unsigned> cpus;
  for (unsigned cpu = 0; cpu < kMostCpus; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof set, set.data())) cpus.push_back(cpu);
  }
  return cpus;
}

bool pin_to_cpu(unsigned cpu) {
  CpuSet set{};
  CPU_SET_S(cpu, sizeof set, set.data());
  return ::sched_setaffinity(0, sizeof set, set.data()) == 0;
}

double cpu_seconds(clockid_t clock) {
  timespec time{};
  ::clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / kGiga;
}

}  // namespace muster
