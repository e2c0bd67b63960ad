#include "coordinator/checks/gpu/health_history.h"

#include <algorithm>
#include <set>

#include "common/text.h"
#include "coordinator/checks/check.h"
#include "coordinator/checks/gpu/availability.h"
#include "muster/v1/options.pb.h"

namespace muster {
namespace {

std::string worker_of(const v1::Task& task) {
  const std::string& url = task.spec().type_url();
  const auto* type =
      google::protobuf::DescriptorPool::generated_pool()->FindMessageTypeByName(url.substr(url.rfind('/') + 1));
  return type != nullptr ? type->options().GetExtension(v1::run_by) : url;
}

// By UUID. NVML's pids may be the host's, so in a container Muster's workers can only be counted.
std::map<std::string, std::set<std::string>> workers_by_gpu(const RunView& run) {
  std::map<std::string, std::set<std::string>> workers;
  for (const auto& check : all_checks()) {
    for (const auto* trials : {&run.trials(check.id), &run.soak_trials(check.id)}) {
      for (const auto* trial : *trials) {
        const auto& task = trial->task();
        if (task.gpus().empty()) continue;
        std::string worker = join(std::vector{task.node(), worker_of(task), task.lane(), join(task.gpus(), ",")}, " ");
        for (const auto& variable : task.env()) worker += variable.name() + variable.value();
        for (const auto& uuid : task.gpus()) {
          workers[uuid].insert(worker);
          // Its successor can start while the driver still lists it.
          if (task.retire_worker() || trial->outcome().has_failure() || trial->outcome().stalls() > 0) {
            workers[uuid].insert(worker + " ending");
          }
        }
      }
    }
  }
  return workers;
}

std::vector<std::string> intruders_in(const v1::GpuActivity& activity, const v1::Gpu& gpu, size_t own_workers) {
  std::vector<std::string> intruders;
  size_t unnamed = 0;
  for (const auto& process : activity.processes()) {
    if (!competes_for(gpu, process) || process.name().starts_with("muster-worker")) continue;
    if (process.name().empty()) {
      ++unnamed;
    } else {
      intruders.push_back(describe(process));
    }
  }
  if (unnamed > own_workers) {
    intruders.push_back(std::to_string(unnamed - own_workers) + " more than Muster's own, outside this container");
  }
  return intruders;
}

std::map<std::string, std::vector<std::string>> list_intruders(const RunView& run) {
  std::map<std::string, std::vector<std::string>> intruders;
  const auto histories = gpu_histories(run);
  const auto saw_a_process = [](const auto& history) {
    return std::ranges::any_of(history.second.activities, [](const v1::GpuActivity& activity) {
      return std::ranges::any_of(activity.processes(),
                                 [](const auto& each) { return !each.name().starts_with("muster-worker"); });
    });
  };
  if (std::ranges::none_of(histories, saw_a_process)) return intruders;
  const auto workers = workers_by_gpu(run);
  for (const auto* node : run.nodes()) {
    for (const auto& gpu : node->fingerprint().gpus()) {
      if (!histories.contains(gpu.uuid()) || !workers.contains(gpu.uuid())) continue;
      // Other programs use a desktop's GPU all the time, and under WSL they cannot be told apart.
      if (gpu.drives_display() || node->fingerprint().os().wsl()) continue;
      for (const auto& activity : histories.at(gpu.uuid()).activities) {
        auto found = intruders_in(activity, gpu, workers.at(gpu.uuid()).size());
        if (!found.empty()) intruders.emplace(gpu.uuid(), std::move(found));
      }
    }
  }
  return intruders;
}

}  // namespace

std::optional<uint64_t> GpuHistory::rise(bool (v1::GpuCounters::*present)() const,
                                         uint64_t (v1::GpuCounters::*counter)() const) const {
  std::optional<uint64_t> sum;
  std::optional<uint64_t> before;
  for (const auto& reading : counters) {
    if (!(reading.*present)()) continue;
    const uint64_t value = (reading.*counter)();
    if (before) sum = sum.value_or(0) + (value > *before ? value - *before : 0);
    before = value;
  }
  return sum;
}

bool GpuHistory::seen_under_load() const { return peak(&v1::GpuActivity::loaded_samples) >= kFewestTellingSamples; }

Trials gpu_health_trials(const RunView& run) {
  Trials trials = run.trials(kGpuHealthCheck);
  for (const auto* later : {&run.soak_trials(kGpuHealthCheck), &run.trials(kGpuXidCheck)}) {
    std::copy_if(later->begin(), later->end(), std::back_inserter(trials),
                 [](const v1::Trial* trial) { return trial->task().spec().Is<v1::ReadGpuHealthTask>(); });
  }
  return trials;
}

std::map<std::string, GpuHistory> gpu_histories(const RunView& run) {
  std::map<std::string, GpuHistory> histories;
  std::map<std::string, double> started_s;
  for (const auto* trial : gpu_health_trials(run)) {
    const auto result = result_of<v1::GpuHealthResult>(*trial).value_or(v1::GpuHealthResult());
    for (const auto& reading : result.gpus()) {
      auto& history = histories[reading.uuid()];
      const double start =
          started_s.emplace(reading.uuid(), trial->ended_s() - trial->outcome().seconds()).first->second;
      history.seconds = trial->ended_s() - start;
      if (!reading.error().empty()) {
        history.error = reading.error();
        continue;
      }
      history.settings = reading.settings();
      history.counters.push_back(reading.before());
      if (reading.has_after()) history.counters.push_back(reading.after());
      history.activities.push_back(reading.activity());
    }
  }
  return histories;
}

bool loads_gpus(const RunView& run) {
  return std::any_of(all_checks().begin(), all_checks().end(), [&](const Check& check) {
    const bool only_reads = check.id == kGpuHealthCheck || check.id == kGpuXidCheck;
    return !only_reads && check.needs == "gpu.inventory" && run.selected(check.id);
  });
}

std::map<std::string, std::vector<std::string>> find_intruders(const RunView& run) {
  return run.remembered(list_intruders);
}

}  // namespace muster
