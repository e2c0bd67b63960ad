// host.cpu: the pace of a machine's CPUs, which feed its GPUs.
#include <fmt/core.h>

#include "coordinator/checks/check.h"
#include "coordinator/checks/host/machines.h"
#include "coordinator/checks/rates.h"
#include "muster/v1/host_cpu.pb.h"

namespace muster {
namespace {

constexpr std::string_view kHostCpuCheck = "host.cpu";

struct Paces {
  // One for each machine that was measured, with the share of its CPUs that the last attempt had.
  std::vector<Rate> rates;
  std::vector<double> cpu_shares;
  std::vector<JudgedRate> judged;
};

Paces judge_paces(const RunView& run) {
  Paces paces;
  std::map<std::string, size_t> places;
  for (const auto* trial : run.trials(kHostCpuCheck)) {
    const auto result = result_of<v1::HostCpuResult>(*trial);
    if (!result) continue;
    const auto& node = run.node(trial->task().node());
    const auto [place, is_new] = places.try_emplace(node.name(), paces.rates.size());
    if (is_new) {
      const std::string kind = fmt::format("{}, {} threads", node.fingerprint().cpu().model(), result->threads());
      paces.rates.push_back({.node = node.name(),
                             .name = "pace",
                             .unit = "Mstep/s",
                             .kind = kind,
                             .warn_at_most = true,
                             .conditions = kind});
      paces.cpu_shares.emplace_back();
    }
    paces.rates[place->second].attempts.push_back(result->mega_steps_per_second());
    paces.cpu_shares[place->second] = result->cpu_share();
  }
  paces.judged = judge_rates(run, kHostCpuCheck, paces.rates);
  return paces;
}

Tasks next_host_cpu(const RunView& run, unsigned round) {
  Nodes nodes;
  if (round == 0) {
    for (const auto& [machine, node] : machine_testers(run, kHostCpuCheck)) nodes.push_back(node);
  } else if (round == 1) {
    const Paces paces = judge_paces(run);
    for (size_t each = 0; each < paces.rates.size(); ++each) {
      if (paces.judged[each].wants_retest) nodes.push_back(&run.node(paces.rates[each].node));
    }
  }
  v1::HostCpuTask spec;
  spec.set_milliseconds(500);
  Tasks tasks;
  for (const auto* node : nodes) {
    if (!node->has_absence()) tasks.push_back(make_task(node->name(), spec, std::chrono::seconds(30)));
  }
  return tasks;
}

void assess_host_cpu(const RunView& run, Assessment& out) {
  constexpr double kUndisturbedShare = 0.9;
  const Paces paces = judge_paces(run);
  for (size_t each = 0; each < paces.rates.size(); ++each) {
    const Rate& rate = paces.rates[each];
    report_rate(out.add({rate.node}), rate, paces.judged[each],
                {.id = "host.cpu_slow",
                 .nodes = {rate.node},
                 .summary = "the CPUs are slower than they should be",
                 .fix = paces.cpu_shares[each] < kUndisturbedShare
                            ? "other processes take them: find those with top, and end them"
                            : "check the frequency governor, the firmware's power profile, and the CPUs' cooling"});
  }
  for (const auto* trial : run.trials(kHostCpuCheck)) {
    if (!result_of<v1::HostCpuResult>(*trial)) out.add({trial->task().node()}).task_failed(*trial);
  }
  skip_machine_sharers(run, kHostCpuCheck, out);
}

const CheckRegistration kHostCpu({.id = "host.cpu",
                                  .purpose = "The CPUs run at their pace, and nothing else takes them",
                                  .stage = Stage::kHostMemory,
                                  .rank = 1,
                                  .level = v1::STANDARD,
                                  .next = next_host_cpu,
                                  .assess = assess_host_cpu});

}  // namespace
}  // namespace muster
