// The bandwidth of each NUMA node's memory, from its own CPUs.
#include <linux/mempolicy.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <barrier>
#include <bitset>
#include <ctime>
#include <deque>
#include <memory>
#include <thread>

#include "common/files.h"
#include "common/numbers.h"
#include "kernels/host/cpus.h"
#include "kernels/host/sweep_plan.h"
#include "kernels/host/swept_region.h"
#include "kernels/runtime/worker.h"

namespace muster {
namespace {

// The best one counts, so that a passing disturbance does not.
constexpr size_t kSlices = 4;

// Of all processes: user, nice and system time, and what the hypervisor took.
double machine_cpu_seconds() {
  const std::string stat = read_system_file("/proc/stat").value_or("");
  const auto fields = split(stat.substr(0, stat.find('\n')));
  double ticks = 0;
  for (const size_t field : {1, 2, 3, 8}) {
    if (field < fields.size()) ticks += parse_number<double>(fields[field]).value_or(0);
  }
  return ticks / static_cast<double>(::sysconf(_SC_CLK_TCK));
}

struct Slice {
  Clock::time_point start;
  Clock::time_point end;
  double bytes = 0;
  double cpu_s = 0;
};

class Sweeper {
 public:
  Sweeper(const SweepPlan& plan, unsigned cpu) : plan_(plan), cpu_(cpu) {
    memory_ = ::mmap(nullptr, plan.bytes_per_thread, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory_ == MAP_FAILED) throw TaskError::system_call_failed("mmap");
    ::madvise(memory_, plan.bytes_per_thread, MADV_HUGEPAGE);
    // Unbound pages go to another node when this one is full of page cache. Containers often forbid the call.
    std::bitset<1024> nodes;
    nodes.set(plan.numa_node);
    placed_ = plan.lands_here ||
              ::syscall(SYS_mbind, memory_, plan.bytes_per_thread, MPOL_BIND, &nodes, nodes.size(), 0) == 0;
  }
  Sweeper(const Sweeper&) = delete;
  Sweeper& operator=(const Sweeper&) = delete;
  ~Sweeper() { ::munmap(memory_, plan_.bytes_per_thread); }

  void run(const v1::HostMemoryTask& task, std::barrier<>& together) {
    if (!pin_to_cpu(cpu_)) placed_ = false;
    if (task.background()) ::setpriority(PRIO_PROCESS, ::syscall(SYS_gettid), 19);

    SweptRegion region({static_cast<uint64_t*>(memory_), plan_.bytes_per_thread / sizeof(uint64_t)},
                       scramble(task.seed() + cpu_));
    const auto length = std::chrono::microseconds(uint64_t{task.milliseconds()} * 1000 / kSlices);
    for (auto& slice : slices_) {
      together.arrive_and_wait();
      const double cpu_before = cpu_seconds(CLOCK_THREAD_CPUTIME_ID);
      slice.start = Clock::now();
      do {
        region.sweep_next_block();
        slice.bytes += 2 * SweptRegion::kBlockBytes;
        slice.end = Clock::now();
      } while (slice.end - slice.start < length);
      slice.cpu_s = cpu_seconds(CLOCK_THREAD_CPUTIME_ID) - cpu_before;
    }
    together.arrive_and_wait();
    wrong_ = region.verify();
    ::madvise(memory_, plan_.bytes_per_thread, MADV_DONTNEED);  // in parallel, unlike munmap
  }

  const SweepPlan& plan() const { return plan_; }
  bool placed() const { return placed_; }
  const Slice& slice(size_t index) const { return slices_.at(index); }
  const v1::WrongWords& wrong() const { return wrong_; }

 private:
  const SweepPlan& plan_;
  unsigned cpu_;
  void* memory_;
  bool placed_;
  std::array<Slice, kSlices> slices_;
  v1::WrongWords wrong_;
};

void run_together(const v1::HostMemoryTask& task, std::deque<Sweeper>& sweepers) {
  std::barrier<> together(std::ssize(sweepers));
  std::vector<std::jthread> threads;
  try {
    for (auto& sweeper : sweepers) threads.emplace_back([&] { sweeper.run(task, together); });
  } catch (const std::system_error&) {  // a limit on processes: let those that did start come to their end
    for (size_t missing = threads.size(); missing < sweepers.size(); ++missing) together.arrive_and_drop();
    threads.clear();
    throw;
  }
}

v1::NumaBandwidth summarise(const SweepPlan& plan, const std::deque<Sweeper>& sweepers) {
  v1::NumaBandwidth result;
  result.set_numa_node(plan.numa_node);
  result.set_threads(plan.cpus.size());
  result.set_all_cpus(plan.all_cpus);
  result.set_buffer_mib(static_cast<double>(plan.bytes_per_thread * plan.cpus.size()) / kMebibyte);
  result.set_placed(true);
  std::array<Slice, kSlices> totals;
  totals.fill({.start = Clock::time_point::max()});
  for (const auto& sweeper : sweepers) {
    if (&sweeper.plan() != &plan) continue;
    result.set_placed(result.placed() && sweeper.placed());
    if (const uint64_t count = result.wrong().count() + sweeper.wrong().count(); count > 0) {
      if (!result.has_wrong()) *result.mutable_wrong() = sweeper.wrong();
      result.mutable_wrong()->set_count(count);
    }
    for (size_t index = 0; index < kSlices; ++index) {
      const Slice& own = sweeper.slice(index);
      Slice& total = totals.at(index);
      total = {std::min(total.start, own.start), std::max(total.end, own.end), total.bytes + own.bytes,
               total.cpu_s + own.cpu_s};
    }
  }
  for (const auto& total : totals) {
    const double seconds = std::chrono::duration<double>(total.end - total.start).count();
    if (total.bytes / seconds / kGiga <= result.gigabytes_per_second()) continue;
    result.set_gigabytes_per_second(total.bytes / seconds / kGiga);
    result.set_cpu_share(total.cpu_s / seconds / result.threads());
  }
  return result;
}

v1::HostMemoryResult measure_host_memory(const v1::HostMemoryTask& task, TaskContext& /*context*/) {
  const auto plans = plan_sweeps("/", cpus_of_this_process(), task.background());
  if (plans.empty()) throw TaskError::unavailable("the node, or the agent's cgroup, has no memory to spare");
  std::deque<Sweeper> sweepers;
  for (const auto& plan : plans) {
    for (const unsigned cpu : plan.cpus) sweepers.emplace_back(plan, cpu);
  }

  const auto others_cpu_s = [] { return machine_cpu_seconds() - cpu_seconds(CLOCK_PROCESS_CPUTIME_ID); };
  const auto start = Clock::now();
  const double others_before = others_cpu_s();
  run_together(task, sweepers);

  v1::HostMemoryResult result;
  result.set_other_cpus_busy(std::max(0.0, others_cpu_s() - others_before) / seconds_since(start));
  for (const auto& plan : plans) *result.add_numa() = summarise(plan, sweepers);
  return result;
}

const TaskHandler kHostMemoryHandler(measure_host_memory);

}  // namespace
}  // namespace muster
