// An MPI all-reduce over the whole job, one rank a node.
#include "coordinator/checks/collective/allreduce.h"

#include <algorithm>

#include "coordinator/checks/mpi/expected_busbw.h"
#include "coordinator/checks/mpi/ranks.h"
#include "coordinator/checks/net/reachable.h"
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

Tasks plan_mpi_allreduce(const RunView& run, std::chrono::milliseconds time, uint64_t seed) {
  constexpr uint32_t kLargestMessageMib = 16;
  const auto ranks = place_mpi_ranks(run);
  if (ranks.size() < 2) return {};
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
  if (!run.trials(kMpiCheckId).empty()) return assess_allreduce(run, mpi_rules(), out);
  auto& result = out.add(names_of(run.nodes()));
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
