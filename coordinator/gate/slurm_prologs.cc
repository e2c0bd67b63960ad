// PrologSlurmctld, which checks the job's nodes together, and Prolog, which answers for one.
#include <fmt/core.h>

#include <algorithm>

#include "common/text.h"
#include "coordinator/gate/drains.h"
#include "coordinator/gate/inquiry.h"
#include "coordinator/inputs/host_list.h"
#include "coordinator/serve/api/client.h"

namespace muster {
namespace {

using OnInconclusive = GateOptions::OnInconclusive;

int stop_job(const Gate& gate) {
  gate.log.say(gate.options.dry_run ? "would stop the job" : "stopping the job");
  return gate.options.dry_run ? 0 : kStopJobExit;
}

// Slurm calls this hook before it powers up or reboots nodes for the job.
std::vector<SlurmNode> without_sleepers(const Gate& gate, std::vector<SlurmNode> nodes) {
  std::vector<std::string> sleepers;
  for (const auto& node : nodes) {
    if (node.asleep()) sleepers.push_back(node.name);
  }
  if (!sleepers.empty()) gate.log.say(fold_host_names(sleepers) + ": yet to boot, so not checked");
  std::erase_if(nodes, [](const SlurmNode& node) { return node.asleep(); });
  return nodes;
}

Ruling controllers_ruling(const Gate& gate, ShownNodes shown) {
  try {
    gate.source.clear_way(gate.options.nodes);
    const auto nodes = without_sleepers(gate, shown.get());
    if (nodes.empty()) return {.summary = "none of the job's nodes is up", .nothing_to_check = true};
    const Ruling stored = stored_ruling(gate, nodes, whole_nodes(nodes));
    return stored.verdict != v1::INCONCLUSIVE ? stored : ruling_on_job(gate, nodes);
  } catch (const OwnCertificateError&) {
    throw;
  } catch (const std::exception& error) {
    return {.summary = error.what()};
  }
}

// When Slurm does not say, a job is still kept off a node that is known to be broken.
bool may_be_requeued(const Gate& gate, bool has_culprit) {
  try {
    return gate.slurm.job().can_be_requeued;
  } catch (const std::runtime_error& error) {
    if (!has_culprit) throw;
    gate.log.say(error.what());
    return true;
  }
}

// Slurm advises against its commands in a Prolog, so this asks it nothing.
Ruling prologs_stored_ruling(const Gate& gate) {
  const std::vector<SlurmNode> unasked{{.name = gate.options.nodes.front()}};
  if (gate.settings.has("server"))
    return ruling_of(gate.source.standings(standing_query(gate, unasked)), gate.options.heeded_checks);
  auto allocations = whole_nodes(unasked);
  const auto gpus = prologs_share().value_or(GpuShare()).indices;
  const unsigned jobs_count = gpus.empty() ? 0 : parse_number<uint32_t>(gpus.back()).value_or(0) + 1;
  allocations[0].set_expect_gpus(std::max(jobs_count, sites_gpu_count(gate)));
  return stored_ruling(gate, unasked, allocations);
}

// Nothing says who else is on the node, so it is taken for shared. Nor can drained nodes be counted.
int prolog_without_slurm(const Gate& gate, Ruling ruling) {
  if (ruling.verdict == v1::INCONCLUSIVE) {
    const SlurmNode node{.name = gate.options.nodes.front()};
    ruling = fresh_ruling(gate, {node}, {allocate(node, prologs_share(), true)});
    say_ruling(gate, ruling);
  }
  return ruling.culprits.empty() || gate.options.cap.amount == 0 ? 0 : stop_job(gate);
}

}  // namespace

int gate_slurm_controller(const Gate& gate, ShownNodes shown) {
  Ruling ruling = controllers_ruling(gate, std::move(shown));
  say_ruling(gate, ruling);
  const auto choice = gate.options.on_inconclusive;
  const bool is_tolerated = ruling.verdict == v1::INCONCLUSIVE && choice == OnInconclusive::kRun;
  if (ruling.verdict == v1::READY || ruling.nothing_to_check || is_tolerated) return 0;

  if (choice == OnInconclusive::kDrain) ruling.culprits.merge(ruling.unchecked);
  size_t taken_out = 0;
  try {
    taken_out = drain_within_cap(gate, ruling.culprits);
  } catch (const std::runtime_error& error) {
    gate.log.say(error.what());  // the job is still kept off the broken node
  }
  const auto restarts = parse_number<unsigned>(slurm_variable("SLURM_JOB_RESTART_COUNT")).value_or(0);
  if (restarts >= gate.options.most_requeues) {
    gate.log.say(fmt::format("letting the job through after {}", count_of(restarts, "restart")));
    return 0;
  }
  // Slurm would cancel it, and its owner's next try would get the same nodes and the same answer, for ever.
  if (taken_out == 0 && !may_be_requeued(gate, ruling.verdict == v1::NOT_READY && !ruling.culprits.empty())) {
    gate.log.say("letting the job through, since it cannot be requeued and no node was drained");
    return 0;
  }
  return stop_job(gate);
}

int gate_slurm_prolog(const Gate& gate) {
  gate.source.clear_way(gate.options.nodes);
  Ruling ruling = prologs_stored_ruling(gate);
  try {
    // With a server, the controller's gate has just checked whatever could be.
    if (ruling.verdict == v1::INCONCLUSIVE && !gate.settings.has("server"))
      ruling = ruling_on_job(gate, gate.slurm.nodes(gate.options.nodes));
    say_ruling(gate, ruling);
    // Slurm drains a node whose Prolog fails, whatever the cap, and keeps the reason of one that is drained already.
    return drain_within_cap(gate, ruling.culprits) > 0 ? stop_job(gate) : 0;
  } catch (const NoSlurmCommand& missing) {
    if (gate.settings.has("server")) throw;
    gate.log.say(missing.what());
    return prolog_without_slurm(gate, std::move(ruling));
  }
}

}  // namespace muster
