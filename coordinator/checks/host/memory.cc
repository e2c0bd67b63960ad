// host.memory: the bandwidth of each NUMA node, against that of machines like it.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "common/numbers.h"
#include "coordinator/checks/check.h"
#include "coordinator/checks/host/machines.h"
#include "coordinator/checks/rates.h"
#include "coordinator/checks/soak_trend.h"
#include "muster/v1/host_memory.pb.h"

namespace muster {
namespace {

constexpr std::string_view kHostMemoryCheck = "host.memory";

struct NumaSamples {
  const v1::Node* node = nullptr;
  std::vector<v1::NumaBandwidth> all;
  // The rates that nothing disturbed.
  std::vector<double> quiet;
  std::vector<v1::NumaBandwidth> soak;
};

// By node and NUMA node.
using SamplesByNuma = std::map<std::pair<std::string, unsigned>, NumaSamples>;

bool had_its_cpus(const v1::NumaBandwidth& sample) { return sample.placed() && sample.cpu_share() >= 0.85; }

SamplesByNuma collect_numa_samples(const RunView& run) {
  SamplesByNuma samples;
  for (const auto* trials : {&run.trials(kHostMemoryCheck), &run.soak_trials(kHostMemoryCheck)}) {
    for (const auto* trial : *trials) {
      const auto result = result_of<v1::HostMemoryResult>(*trial).value_or(v1::HostMemoryResult());
      const auto& node = run.node(trial->task().node());
      const bool idle = result.other_cpus_busy() <= std::max(0.5, 0.05 * node.fingerprint().cpu().threads());
      for (const auto& sample : result.numa()) {
        auto& entry = samples[{node.name(), sample.numa_node()}];
        entry.node = &node;
        const bool in_soak = trial->task().soak_window() > 0;
        (in_soak ? entry.soak : entry.all).push_back(sample);
        if (!in_soak && idle && had_its_cpus(sample)) entry.quiet.push_back(sample.gigabytes_per_second());
      }
    }
  }
  return samples;
}

std::string numa_name(unsigned id) { return fmt::format("NUMA node {}", id); }

Rate numa_rate(const NumaSamples& samples) {
  const auto& facts = samples.node->fingerprint();
  const auto& first = samples.all.front();
  // One lost module leaves a machine in its class of size; a machine built with half as many is in another.
  const long size_class = std::lround(std::log2(std::max(1.0, facts.memory().total_mib())));
  return {.node = samples.node->name(),
          .name = "bandwidth",
          .unit = "GB/s",
          .attempts = samples.quiet,
          .kind = fmt::format("{}/{}/{}/{}/{}/{}", facts.cpu().model(), facts.numa_size(), size_class, first.threads(),
                              first.buffer_mib(), facts.os().virtual_machine()),
          // Neighbours on the host, and which cores a cpuset holds, move the rate of healthy memory.
          .warn_at_most = facts.os().virtual_machine() || !first.all_cpus()};
}

std::map<const NumaSamples*, std::pair<Rate, JudgedRate>> judge_numa_rates(const RunView& run,
                                                                           const SamplesByNuma& samples) {
  std::vector<const NumaSamples*> owners;
  std::vector<Rate> rates;
  for (const auto& [key, entry] : samples) {
    if (entry.quiet.empty()) continue;
    owners.push_back(&entry);
    auto& rate = rates.emplace_back(numa_rate(entry));
    rate.component = numa_name(key.second);
    rate.conditions = rate.kind;
  }
  auto judged = judge_rates(run, kHostMemoryCheck, rates);
  const double fail_margin = margins_for(run.policy(), kHostMemoryCheck).fail;
  std::map<const NumaSamples*, std::pair<Rate, JudgedRate>> by_owner;
  for (size_t each = 0; each < rates.size(); ++each) {
    auto& verdict = judged[each];
    // Where the rate is noisy, it takes the shortfall of a FAIL to give a WARN.
    if (rates[each].warn_at_most && (verdict.reference == "peers" || verdict.reference == "history") &&
        verdict.value > *verdict.expected * (1 - fail_margin)) {
      verdict.status = v1::PASS;
      verdict.wants_retest = false;
    }
    by_owner[owners[each]] = {rates[each], verdict};
  }
  return by_owner;
}

Tasks sweep_tasks(const RunView& run, const std::set<std::string>* only, std::chrono::milliseconds length,
                  bool background) {
  v1::HostMemoryTask spec;
  spec.set_milliseconds(length.count());
  spec.set_seed(seed_for(run, kHostMemoryCheck, run.trials(kHostMemoryCheck).size() + run.soak_windows()));
  spec.set_background(background);
  Tasks tasks;
  for (const auto& [machine, node] : machine_testers(run, kHostMemoryCheck)) {
    if (node->has_absence() || (only != nullptr && !only->contains(node->name()))) continue;
    tasks.push_back(make_task(node->name(), spec, length + std::chrono::seconds(30)));
  }
  return tasks;
}

Tasks next_host_memory(const RunView& run, unsigned round) {
  const std::chrono::milliseconds length(run.thorough() ? 1000 : 100);
  if (round == 0) return sweep_tasks(run, nullptr, length, false);
  if (round > 2) return {};  // a retest that was disturbed gets one more
  const auto samples = collect_numa_samples(run);
  std::set<std::string> slow;
  for (const auto& [entry, judged] : judge_numa_rates(run, samples)) {
    if (judged.second.wants_retest) slow.insert(entry->node->name());
  }
  return sweep_tasks(run, &slow, 3 * length, false);
}

Tasks soak_host_memory(const RunView& run, std::chrono::milliseconds window) {
  return sweep_tasks(run, nullptr, window, true);
}

void find_wrong_words(const NumaSamples& samples, ResultDraft& result) {
  for (const auto* list : {&samples.all, &samples.soak}) {
    for (const auto& sample : *list) {
      if (sample.wrong().count() == 0) continue;
      result.find({.id = "host.memory_corrupt",
                   .nodes = {samples.node->name()},
                   .summary = "host memory gave back wrong values",
                   .evidence = fmt::format("{} words in {:.0f} MiB differed; the first was {:#018x} and not {:#018x}",
                                           sample.wrong().count(), sample.buffer_mib(), sample.wrong().found(),
                                           sample.wrong().expected()),
                   .fix = "find the module in the BMC's event log or with a memory test, and replace it",
                   .action = v1::DRAIN});
      return;
    }
  }
}

void report_memory_soak(const RunView& run, const NumaSamples& samples, ResultDraft& result) {
  if (samples.soak.empty()) return;
  std::vector<double> series;
  for (const auto& sample : samples.soak) series.push_back(sample.gigabytes_per_second());
  const bool comparable = std::all_of(samples.soak.begin(), samples.soak.end(), had_its_cpus);
  if (!comparable || samples.node->fingerprint().os().virtual_machine()) {
    result.measure("soak_bandwidth", median(series), "GB/s").mutable_series()->Add(series.begin(), series.end());
    return;
  }
  // The other loads of a soak share this memory, so a fall is never certain to be the memory's fault.
  report_trend(run, kHostMemoryCheck, result, "soak_bandwidth", "GB/s", series,
               {.id = "host.memory_fading",
                .severity = v1::WARN,
                .nodes = {samples.node->name()},
                .summary = "host memory slows down under a long load",
                .fix = "check the temperature of the memory modules and the CPUs in the BMC"});
}

void report_unswept_nodes(const RunView& run, Assessment& out) {
  std::set<std::string> failed;
  for (const auto* trials : {&run.trials(kHostMemoryCheck), &run.soak_trials(kHostMemoryCheck)}) {
    for (const auto* trial : *trials) {
      if (result_of<v1::HostMemoryResult>(*trial) || !failed.insert(trial->task().node()).second) continue;
      out.add({trial->task().node()}).task_failed(*trial);
    }
  }
  skip_machine_sharers(run, kHostMemoryCheck, out);
}

void assess_host_memory(const RunView& run, Assessment& out) {
  const auto samples = collect_numa_samples(run);
  const auto judged = judge_numa_rates(run, samples);
  for (const auto& [key, entry] : samples) {
    auto& result = out.add({key.first}, {.component = numa_name(key.second)});
    find_wrong_words(entry, result);
    if (const auto found = judged.find(&entry); found != judged.end()) {
      report_rate(result, found->second.first, found->second.second,
                  {.id = "host.memory_slow",
                   .nodes = {key.first},
                   .summary = "host memory is slower than it should be",
                   .fix = "look for a missing or failed module, and compare the memory settings in the firmware",
                   .action = v1::DRAIN});
      if (!found->second.second.expected)
        result.note("verified; the rate has no peer, policy or history to be held against");
    } else if (!entry.all.empty()) {
      result.measure("bandwidth", entry.all.back().gigabytes_per_second(), "GB/s");
      result.note(entry.all.back().placed() ? "verified; the rate is not judged, since the machine was busy"
                                            : "verified; the rate is not judged, since the pages could not be placed");
    }
    report_memory_soak(run, entry, result);
  }
  report_unswept_nodes(run, out);
}

const CheckRegistration kHostMemory({.id = "host.memory",
                                     .purpose = "Verified bandwidth of each NUMA node's memory",
                                     .stage = Stage::kHostMemory,
                                     .next = next_host_memory,
                                     .soak = soak_host_memory,
                                     .assess = assess_host_memory});

}  // namespace
}  // namespace muster
