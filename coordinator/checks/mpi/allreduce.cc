// An MPI all-reduce over the whole job, one rank a node.
#include "coordinator/checks/collective/allreduce.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "common/text.h"
#include "coordinator/checks/mpi/expected_busbw.h"
#include "coordinator/checks/mpi/ranks.h"
#include "coordinator/checks/net/reachable.h"
#include "coordinator/inputs/host_list.h"
#include "muster/v1/mpi.pb.h"

namespace muster {
namespace {

constexpr std::string_view kMpiCheckId = "mpi.allreduce";

const AllReduceRules& mpi_rules() {
  static const AllReduceRules kRules{.check = kMpiCheckId, .library = "MPI", .expected_busbw = expected_mpi_busbw};
  return kRules;
}

// A full exchange sends every rank's address to every other. The ranks must all take the same way, which agents of
// another release may not know.
bool looks_up_addresses(const RunView& run, const std::vector<MpiRank>& ranks) {
  constexpr size_t kLargestFullExchange = 32;
  return ranks.size() > kLargestFullExchange && std::ranges::all_of(ranks, [&](const MpiRank& rank) {
           return rank.node->fingerprint().muster_version() == run.inputs().muster_version();
         });
}

// The nodes by the major version of the Open MPI in their build of Muster. Agents before 0.3 do not tell it.
std::map<std::string, std::vector<std::string>> nodes_by_mpi_major(const RunView& run) {
  std::map<std::string, std::vector<std::string>> by_major;
  for (const auto* node : run.nodes()) {
    for (const auto& library : node->fingerprint().libraries()) {
      if (library.name() == "muster-mpi")
        by_major[library.version().substr(0, library.version().find('.'))].push_back(node->name());
    }
  }
  return by_major;
}

// Ranks of different majors wait for each other for ever.
std::optional<Finding> mixed_builds(const RunView& run) {
  const auto by_major = nodes_by_mpi_major(run);
  if (by_major.size() < 2) return std::nullopt;
  std::vector<std::string> builds;
  for (const auto& [major, nodes] : by_major)
    builds.push_back(fmt::format("Open MPI {} on {}", major, fold_or_count_hosts(nodes)));
  return Finding{.id = "muster.mixed_builds",
                 .severity = v1::ERROR,
                 .summary = "the agents' builds of Muster have MPIs that cannot work together",
                 .evidence = join(builds, "; "),
                 .fix = "install one build of Muster on all nodes, or pass --skip mpi"};
}

bool has_mixed_releases(const RunView& run) {
  const auto differ = [](const v1::Node* one, const v1::Node* next) {
    return one->fingerprint().muster_version() != next->fingerprint().muster_version();
  };
  return std::ranges::adjacent_find(run.nodes(), differ) != run.nodes().end();
}

Tasks plan_mpi_allreduce(const RunView& run, std::chrono::milliseconds time, uint64_t seed) {
  constexpr uint32_t kLargestMessageMib = 16;
  const auto ranks = place_mpi_ranks(run);
  if (ranks.size() < 2 || mixed_builds(run)) return {};
  v1::MpiAllReduceTask spec;
  spec.mutable_plan()->add_precisions(v1::FP32);
  spec.mutable_plan()->set_measure_ms(time.count());
  spec.mutable_plan()->set_max_mib(kLargestMessageMib);
  spec.mutable_plan()->set_seed(seed);
  spec.set_addresses_on_demand(looks_up_addresses(run, ranks));

  Tasks tasks;
  for (const auto& rank : ranks) {
    spec.set_interface(rank.interface);
    spec.set_yield_when_idle(rank.yield_when_idle);
    tasks.push_back(make_task(rank.node->name(), spec, 2 * time + mpi_start_allowance(ranks.size())));
    tasks.back().set_retire_worker(true);  // MPI starts once in a process
  }
  form_group(tasks, "world");
  return tasks;
}

Tasks next_mpi_allreduce(const RunView& run, unsigned round) {
  if (!wants_allreduce(run, mpi_rules(), round)) return {};
  return plan_mpi_allreduce(run, std::chrono::milliseconds(run.thorough() ? 4000 : 400),
                            seed_for(run, kMpiCheckId, round));
}

Tasks soak_mpi_allreduce(const RunView& run, std::chrono::milliseconds window) {
  return plan_mpi_allreduce(run, window * 3 / 4, seed_for(run, "mpi soak", run.soak_windows()));
}

void assess_mpi_allreduce(const RunView& run, Assessment& out) {
  const auto failed = [](const v1::Trial* trial) { return trial->outcome().has_failure(); };
  if (std::ranges::any_of(run.trials(kMpiCheckId), failed) && has_mixed_releases(run))
    out.remark("The agents are of several releases. If these were built with Open MPI 4 and 5, MPI cannot join them.");
  if (!run.trials(kMpiCheckId).empty()) return assess_allreduce(run, mpi_rules(), out);
  auto& result = out.add(names_of(run.nodes()));
  if (auto finding = mixed_builds(run)) return result.find(std::move(*finding));
  if (run.nodes().size() < 2) return result.skip("one rank");
  result.not_measured("fewer than two nodes reach each other");
}

const CheckRegistration kMpiCheck({.id = kMpiCheckId,
                                   .purpose = "a verified MPI all-reduce over all nodes",
                                   .stage = Stage::kMpi,
                                   .next = next_mpi_allreduce,
                                   .soak = soak_mpi_allreduce,
                                   .assess = assess_mpi_allreduce});

}  // namespace
}  // namespace muster
