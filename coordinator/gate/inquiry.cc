#include "coordinator/gate/inquiry.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/files.h"
#include "coordinator/checks/allocation.h"
#include "coordinator/cli/run_options.h"
#include "coordinator/inputs/host_list.h"

namespace muster {
namespace {

bool is_gpu_check(std::string_view id) { return id.starts_with("gpu."); }

// Those that would disturb other jobs are left out, so that no later job takes their being skipped for a pass.
void plan_gate_checks(const Gate& gate, const std::vector<v1::Allocation>& allocations, v1::Inputs& inputs) {
  inputs.mutable_allocations()->Add(allocations.begin(), allocations.end());
  for (const auto& id : gate.options.checks) {
    if (!would_disturb_other_jobs(inputs, id)) inputs.add_checks(id);
  }
}

// A run may pass its time by two seconds, and then there may be nodes to drain.
double time_for_run(const Gate& gate) {
  const double left_s = gate.patience.seconds_left();
  return std::max(left_s - std::min(left_s / 3, 6.0), 0.1);
}

}  // namespace

unsigned sites_gpu_count(const Gate& gate) {
  if (const auto given = expected_gpus_of(gate.settings)) return *given;
  v1::Inputs judging;
  apply_judging_flags(gate.settings, judging);
  return judging.policy().expect_gpus();
}

v1::StandingQuery standing_query(const Gate& gate, const std::vector<SlurmNode>& nodes) {
  v1::StandingQuery query;
  query.set_level(gate.options.level);
  query.set_max_age_s(gate.options.max_age_s);
  read_rails(gate.settings, *query.mutable_rails()->mutable_names());
  for (const auto& node : nodes) {
    auto& asked = *query.add_nodes();
    asked.set_name(node.name);
    if (gate.options.here) {
      asked.set_boot_id(read_value("/proc/sys/kernel/random/boot_id"));
    } else {
      asked.set_booted(node.booted);
    }
  }
  return query;
}

Ruling stored_ruling(const Gate& gate, const std::vector<SlurmNode>& nodes,
                     const std::vector<v1::Allocation>& allocations) {
  v1::Inputs plan;
  plan_gate_checks(gate, allocations, plan);
  v1::StandingQuery query = standing_query(gate, nodes);
  *query.mutable_checks() = plan.checks();
  for (int each = 0; each < query.nodes_size(); ++each) {
    const auto& allocation = allocations.at(each);
    if (allocation.shared()) *query.mutable_nodes(each)->mutable_devices() = allocation.devices();
  }
  v1::Standings standings = gate.source.standings(query);

  // The run that they come from may not have known how many GPUs to expect.
  const bool counts_gpus = std::ranges::any_of(plan.checks(), is_gpu_check);
  const unsigned sites_count = counts_gpus ? sites_gpu_count(gate) : 0;
  for (int each = 0; counts_gpus && each < standings.nodes_size(); ++each) {
    auto& standing = *standings.mutable_nodes(each);
    const auto& allocation = allocations.at(each);
    const unsigned expected = allocation.has_expect_gpus() ? allocation.expect_gpus() : sites_count;
    if (standing.verdict() != v1::READY || allocation.shared() || had_gpus(standing, expected)) continue;
    standing.set_verdict(v1::INCONCLUSIVE);
    standing.set_reason("it was checked with fewer GPUs than it should have");
  }
  return ruling_of(standings, gate.options.heeded_checks);
}

Ruling fresh_ruling(const Gate& gate, const std::vector<SlurmNode>& nodes,
                    const std::vector<v1::Allocation>& allocations) {
  v1::Inputs inputs = gate.options.here ? inputs_of(gate.settings) : remote_inputs_of(gate.settings);
  plan_gate_checks(gate, allocations, inputs);
  if (inputs.checks().empty()) return {.summary = "no check may run on a shared node", .nothing_to_check = true};
  inputs.set_timeout_s(time_for_run(gate));
  return ruling_of(gate.source.check(std::move(inputs), nodes));
}

std::vector<v1::Allocation> whole_nodes(const std::vector<SlurmNode>& nodes) {
  std::vector<v1::Allocation> allocations;
  for (const auto& node : nodes) allocations.push_back(allocate(node, GpuShare{.count = node.gpus.value_or(0)}, false));
  return allocations;
}

std::optional<GpuShare> prologs_share() {
  const auto indices = parse_gpu_indices(slurm_variable("SLURM_JOB_GPUS"));
  if (indices.empty()) return std::nullopt;
  return GpuShare{.count = static_cast<unsigned>(indices.size()), .indices = indices};
}

Ruling ruling_on_job(const Gate& gate, const std::vector<SlurmNode>& nodes) {
  const SlurmJob job = gate.slurm.job();
  const auto crowded = gate.slurm.nodes_with_other_jobs(gate.options.nodes);
  std::vector<v1::Allocation> allocations;
  std::vector<std::string> shared;
  for (const auto& node : nodes) {
    // A Prolog is not told its array task, and the last one's number shows them all.
    auto share = gate.options.here ? prologs_share() : std::nullopt;
    if (job.shares.contains(node.name)) share = job.shares.at(node.name);
    allocations.push_back(allocate(node, share, crowded.contains(node.name)));
    if (allocations.back().shared()) shared.push_back(node.name);
  }
  if (!shared.empty()) {
    gate.log.say(fold_host_names(shared) + ": shared, so only the job's part is checked");
    Ruling stored = stored_ruling(gate, nodes, allocations);
    if (stored.verdict != v1::INCONCLUSIVE) return stored;
  }
  return fresh_ruling(gate, nodes, allocations);
}

void say_ruling(const Gate& gate, const Ruling& ruling) {
  gate.log.say(fmt::format("{}  {}", v1::Verdict_Name(ruling.verdict), ruling.summary));
  for (const auto& [node, faults] : ruling.culprits) {
    const auto& finding = faults.front().finding;
    gate.log.say(
        fmt::format("{}: {} [{}]: {}; {}", node, finding.summary(), finding.id(), finding.evidence(), finding.fix()));
  }
}

}  // namespace muster
