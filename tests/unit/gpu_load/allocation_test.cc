#include <gmock/gmock.h>

#include <set>

#include "tests/support/records.h"
#include "tests/unit/gpu_load/fake_gpus.h"

namespace muster {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

v1::Allocation& give_job(FakeFleet& fleet, const std::string& node, const std::vector<std::string>& devices,
                         bool shared) {
  auto& allocation = *fleet.inputs().add_allocations();
  allocation.set_node(node);
  allocation.mutable_devices()->Add(devices.begin(), devices.end());
  allocation.set_shared(shared);
  return allocation;
}

// As "n0 GPU 1".
std::set<std::string> gpus_under_load(const v1::Record& record) {
  std::set<std::string> loaded;
  for (const auto& node : record.nodes()) {
    for (const auto& gpu : node.fingerprint().gpus()) {
      for (const auto& trial : record.evidence().trials()) {
        if (std::ranges::count(trial.task().gpus(), gpu.uuid()) > 0)
          loaded.insert(node.name() + " GPU " + std::to_string(gpu.index()));
      }
    }
  }
  return loaded;
}

TEST(Allocation, EachNodeLoadsItsOwnShareAlone) {
  FakeGpus gpus(fake_nodes(3, 4));
  give_job(gpus.fleet(), "n0", {"1", "2"}, true);
  give_job(gpus.fleet(), "n1", {"3"}, true);
  give_job(gpus.fleet(), "n2", {}, true);
  const auto record = gpus.check();
  EXPECT_THAT(gpus_under_load(record), ElementsAre("n0 GPU 1", "n0 GPU 2", "n1 GPU 3"));
  EXPECT_THAT(finding_lines(record), IsEmpty());
}

TEST(Allocation, OfAWholeNodeLoadsAllItsGpus) {
  FakeGpus gpus(fake_nodes(1, 2));
  give_job(gpus.fleet(), "n0", {}, false);
  EXPECT_THAT(gpus_under_load(gpus.check()), ElementsAre("n0 GPU 0", "n0 GPU 1"));
}

TEST(Allocation, ASlowGpuDrainsOnlyWhereNoOtherJobRuns) {
  FakeGpus gpus(fake_nodes(2, 8));
  gpus.gpu(0, 0).memory = gpus.gpu(1, 0).memory = FakeGpu::steady(0.5);
  give_job(gpus.fleet(), "n0", {"0"}, true);
  give_job(gpus.fleet(), "n1", {}, false);
  const auto lines = finding_lines(gpus.check());
  EXPECT_THAT(std::set(lines.begin(), lines.end()),
              ElementsAre("FAIL gpu.slow_memory n1 DRAIN", "WARN gpu.slow_memory n0 NONE"));
}

TEST(Allocation, AWrongValueDrainsASharedNodeToo) {
  FakeGpus gpus(fake_nodes(1, 2));
  gpus.gpu(0, 1).wrong.emplace_back().set_count(1);
  give_job(gpus.fleet(), "n0", {"1"}, true);
  EXPECT_THAT(drained_nodes(gpus.check()), ElementsAre("n0"));
}

TEST(Allocation, BesideOtherJobsNothingLoadsMemoryOrNetwork) {
  const std::vector<std::string> heavy{"host.memory", "net.bandwidth", "mpi.allreduce", "nccl.allreduce", "amp.step"};
  for (const bool shared : {true, false}) {
    FakeFleet fleet(fake_nodes(2, 2));
    give_job(fleet, "n0", {"0", "1"}, false);
    give_job(fleet, "n1", {"0"}, shared);
    const auto record = fleet.check(heavy);
    EXPECT_EQ(trials_of(record, "host.memory") == 0, shared);
    for (const auto& check : shared ? heavy : std::vector<std::string>()) {
      EXPECT_EQ(trials_of(record, check), 0) << check;
      EXPECT_EQ(status_of(record, check), v1::SKIPPED) << check;
    }
  }
}

TEST(Allocation, TheSchedulersCountIsEachNodesOwn) {
  FakeFleet fleet({fake_node(0, 8), fake_node(1, 7), fake_node(2, 4)});
  fleet.inputs().set_expect_gpus(2);
  give_job(fleet, "n0", {}, false).set_expect_gpus(8);
  give_job(fleet, "n1", {"6", "7"}, true).set_expect_gpus(8);
  give_job(fleet, "n2", {}, false).set_expect_gpus(4);
  EXPECT_THAT(finding_lines(fleet.check({"gpu.inventory"})), ElementsAre("FAIL gpu.missing n1 DRAIN"));
}

TEST(Allocation, MigInstancesAreNeitherMissingGpusNorAnotherJobsGpu) {
  auto nodes = fake_nodes(1, 2);
  auto& partitioned = *nodes[0].mutable_fingerprint()->mutable_gpus(0);
  partitioned.set_mig_enabled(true);
  partitioned.add_mig_uuids("MIG-0123");
  FakeGpus gpus(nodes);
  give_job(gpus.fleet(), "n0", {"1"}, true).set_expect_gpus(8);
  const auto record = gpus.check();
  EXPECT_THAT(finding_lines(record), IsEmpty());
  EXPECT_THAT(gpus_under_load(record), IsEmpty());
}

}  // namespace
}  // namespace muster
