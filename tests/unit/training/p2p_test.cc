#include <gtest/gtest.h>

#include <functional>
#include <random>
#include <set>

#include "coordinator/checks/gpu_peers/paths.h"
#include "muster/v1/gpu_health.pb.h"
#include "tests/unit/training/nccl_answers.h"

namespace muster {
namespace {

struct CopyScene {
  std::string node;
  // No other pair copies at the same time.
  bool alone;
};

// Changes a copy, which starts as one over a healthy NVLink.
using Wiring = std::function<void(v1::PeerCopy&, const CopyScene&)>;

FakeFleet wired_fleet(
    std::vector<v1::Node> nodes, Wiring wiring = [](auto&, auto&) {}) {
  FakeFleet fleet(std::move(nodes));
  answer_nccl_healthily(fleet);
  fleet.answer<v1::PeerCopyTask>([wiring = std::move(wiring)](const v1::PeerCopyTask& spec, const v1::Task& task) {
    v1::PeerCopyReport report;
    for (const auto& round : spec.rounds()) {
      for (const auto& pair : round.pairs()) {
        for (const bool back : {false, true}) {
          auto& copy = *report.add_copies();
          copy.set_from(back ? pair.second() : pair.first());
          copy.set_to(back ? pair.first() : pair.second());
          copy.set_peer_access(true);
          copy.set_native_atomics(true);
          copy.set_gb_per_s(370);
          wiring(copy, {task.node(), round.pairs_size() == 1});
        }
      }
    }
    return succeeded(report);
  });
  return fleet;
}

v1::Record copy_between(std::vector<v1::Node> nodes, Wiring wiring) {
  return wired_fleet(std::move(nodes), std::move(wiring)).check({"gpu.p2p"});
}

bool touches(const v1::PeerCopy& copy, unsigned gpu) { return copy.from() == gpu || copy.to() == gpu; }

// Eight GPUs, two under each switch and four on each socket.
std::vector<v1::Node> pcie_server() {
  auto nodes = fake_nodes(1, 8);
  auto& facts = *nodes[0].mutable_fingerprint();
  for (auto& gpu : *facts.mutable_gpus()) {
    gpu.set_model("NVIDIA H100 PCIe");
    auto& place = *facts.mutable_gpu_direct()->add_gpus();
    place.set_address(gpu.pci_address());
    place.set_numa_node(static_cast<int>(gpu.index() / 4));
    for (const unsigned share : {4, 2, 1}) place.add_path(std::to_string(gpu.index() / share));
  }
  return nodes;
}

void wire_by_pcie(v1::PeerCopy& copy, const CopyScene& scene) {
  const bool same_socket = copy.from() / 4 == copy.to() / 4;
  copy.set_native_atomics(false);
  copy.set_peer_access(same_socket);
  const double rate = same_socket ? 18 : 10;
  copy.set_gb_per_s(copy.from() / 2 == copy.to() / 2 ? 26 : rate);
  if (!scene.alone && copy.from() % 3 == 0) copy.set_gb_per_s(copy.gb_per_s() * 0.45);
}

TEST(PeerCopyPlan, HasEveryPairOnceInTheFewestRounds) {
  for (unsigned gpus = 2; gpus <= 17; ++gpus) {
    const auto task = plan_peer_copies(gpus, false);
    std::multiset<std::pair<unsigned, unsigned>> pairs;
    for (const auto& round : task.rounds()) {
      std::set<unsigned> busy;
      for (const auto& pair : round.pairs()) {
        EXPECT_TRUE(busy.insert(pair.first()).second && busy.insert(pair.second()).second);
        pairs.emplace(std::min(pair.first(), pair.second()), std::max(pair.first(), pair.second()));
      }
    }
    EXPECT_EQ(task.rounds_size(), gpus - 1 + gpus % 2);
    EXPECT_EQ(pairs.size(), gpus * (gpus - 1) / 2);
    EXPECT_EQ(std::set(pairs.begin(), pairs.end()).size(), pairs.size());
    EXPECT_EQ(plan_peer_copies(gpus, true).rounds_size(), pairs.size());
  }
}

TEST(GpuP2p, PassesInTwoRoundsAndIsSkippedForOneGpu) {
  auto fleet = wired_fleet(fake_nodes(3, 8));
  const auto record = fleet.check({"gpu.p2p"});
  EXPECT_EQ(record.verdict(), v1::READY);
  EXPECT_EQ(record.evidence().trials().rbegin()->task().round(), 1);
  EXPECT_EQ(measurement_of(record, "gpu.p2p", "nvlink").value(), 370);
  EXPECT_DOUBLE_EQ(measurement_of(record, "gpu.p2p", "busbw").value(), 350);
  EXPECT_EQ(status_of(FakeFleet(fake_nodes(2, 1)).check({"gpu.p2p"}), "gpu.p2p"), v1::SKIPPED);
}

TEST(GpuP2p, NamesAnySlowGpuAndNoOtherUnderNoise) {
  std::mt19937 random(5);
  for (unsigned gpus = 3; gpus <= 8; ++gpus) {
    const unsigned culprit = random() % gpus;
    const auto record = copy_between(fake_nodes(1 + gpus % 2, gpus), [&](v1::PeerCopy& copy, const CopyScene& scene) {
      const double share = scene.node == "n0" && touches(copy, culprit) ? 0.7 : 1;
      copy.set_gb_per_s(370 * share * std::uniform_real_distribution(0.98, 1.02)(random));
    });
    ASSERT_THAT(finding_lines(record), ElementsAre("FAIL gpu.p2p_slow_gpu n0 DRAIN"));
    EXPECT_EQ(record.findings(0).component(), "GPU " + std::to_string(culprit));
  }
}

TEST(GpuP2p, NamesASlowLinkAndASlowNode) {
  const auto record = copy_between(fake_nodes(3, 4), [](v1::PeerCopy& copy, const CopyScene& scene) {
    if (scene.node == "n2" || (scene.node == "n0" && copy.from() == 3 && copy.to() == 1)) copy.set_gb_per_s(250);
  });
  EXPECT_THAT(finding_lines(record),
              testing::UnorderedElementsAre("FAIL gpu.p2p_slow_link n0 DRAIN", "FAIL gpu.p2p_slow_node n2 DRAIN"));
  EXPECT_EQ(finding_with_id(record, "gpu.p2p_slow_link").component(), "GPU 1 to GPU 3");
}

TEST(GpuP2p, APolicyRateThatNoNodeReachesDrainsNone) {
  FakeFleet fleet = wired_fleet(fake_nodes(2, 4));
  auto& rate = *fleet.inputs().mutable_policy()->add_rates();
  rate.set_check("gpu.p2p");
  rate.set_measurement("nvlink");
  rate.set_value(900);
  EXPECT_THAT(finding_lines(fleet.check({"gpu.p2p"})),
              testing::ElementsAre("FAIL gpu.p2p_slow_node n0 FIX", "FAIL gpu.p2p_slow_node n1 FIX"));
}

TEST(GpuP2p, MixedLayoutsAreHealthy) {
  EXPECT_THAT(finding_lines(copy_between(pcie_server(), wire_by_pcie)), IsEmpty());

  auto in_a_virtual_machine = pcie_server();
  in_a_virtual_machine[0].mutable_fingerprint()->mutable_os()->set_virtual_machine(true);
  EXPECT_THAT(finding_lines(copy_between(in_a_virtual_machine, wire_by_pcie)), IsEmpty());

  const auto bridged_pairs = [](v1::PeerCopy& copy, const CopyScene& scene) {
    if (copy.from() / 2 != copy.to() / 2) wire_by_pcie(copy, scene);
  };
  EXPECT_THAT(finding_lines(copy_between(pcie_server(), bridged_pairs)), IsEmpty());

  const auto one_link_or_two = [](v1::PeerCopy& copy, const CopyScene&) {
    copy.set_performance_rank(static_cast<int>((copy.from() + copy.to()) % 2));
    copy.set_gb_per_s(24 * (1 + copy.performance_rank()));
  };
  EXPECT_THAT(finding_lines(copy_between(fake_nodes(1, 4), one_link_or_two)), IsEmpty());
}

void lose_peer_access(v1::PeerCopy& copy, const CopyScene& /*scene*/) {
  copy.set_peer_access(false);
  copy.set_native_atomics(false);
  copy.set_gb_per_s(22);
}

v1::Record copy_behind_switches(Wiring wiring, std::vector<v1::Node> nodes = fake_nodes(1, 8)) {
  nodes[0].mutable_fingerprint()->mutable_os()->set_virtual_machine(true);
  FakeFleet fleet = wired_fleet(nodes, std::move(wiring));
  fleet.answer<v1::ReadGpuHealthTask>([](const v1::ReadGpuHealthTask& spec, const v1::Task& /*task*/) {
    v1::GpuHealthResult result;
    for (const auto& uuid : spec.uuids()) {
      auto& reading = *result.add_gpus();
      reading.set_uuid(uuid);
      reading.mutable_before()->add_nvlinks_up(0);
      reading.mutable_settings()->set_nvlinks_to_switch(true);
    }
    return succeeded(result);
  });
  return fleet.check({"gpu.health", "gpu.p2p"});
}

TEST(GpuP2p, NoPeerAccessBehindSwitchesFailsThoughAllPathsAgree) {
  EXPECT_THAT(finding_lines(copy_behind_switches([](auto&, auto&) {})), IsEmpty());
  EXPECT_THAT(finding_lines(copy_behind_switches(lose_peer_access)), ElementsAre("FAIL gpu.p2p_no_nvlink n0 DRAIN"));

  const auto one_apart = [](v1::PeerCopy& copy, const CopyScene& scene) {
    if (touches(copy, 6)) lose_peer_access(copy, scene);
  };
  auto with_a_card = fake_nodes(1, 8);
  with_a_card[0].mutable_fingerprint()->mutable_gpus(6)->set_model("Tesla T4");
  EXPECT_THAT(finding_lines(copy_behind_switches(one_apart, with_a_card)), IsEmpty());

  const auto record = copy_behind_switches(one_apart);
  ASSERT_THAT(finding_lines(record), ElementsAre("FAIL gpu.p2p_no_nvlink n0 DRAIN"));
  EXPECT_EQ(record.findings(0).component(), "GPU 6");
}

TEST(GpuP2p, ABoardWithoutNvlinkWarnsUnlessItsLinksMayBeFewByDesign) {
  EXPECT_THAT(finding_lines(copy_between(fake_nodes(1, 4), lose_peer_access)),
              ElementsAre("WARN gpu.p2p_no_nvlink n0 FIX"));

  auto guest = fake_nodes(1, 4);
  guest[0].mutable_fingerprint()->mutable_os()->set_virtual_machine(true);
  EXPECT_THAT(finding_lines(copy_between(guest, lose_peer_access)), IsEmpty());

  auto volta = fake_nodes(1, 2);
  for (auto& gpu : *volta[0].mutable_fingerprint()->mutable_gpus()) {
    gpu.set_model("Tesla V100-SXM2-32GB");
    gpu.set_compute_major(7);
  }
  EXPECT_THAT(finding_lines(copy_between(volta, lose_peer_access)), IsEmpty());
}

TEST(GpuP2p, NamesASlowGpuOnPcieAndNotItsNeighbour) {
  const auto record = copy_between(pcie_server(), [](v1::PeerCopy& copy, const CopyScene& scene) {
    wire_by_pcie(copy, scene);
    if (touches(copy, 5)) copy.set_gb_per_s(std::min(copy.gb_per_s(), 12.0));
  });
  ASSERT_THAT(finding_lines(record), ElementsAre("FAIL gpu.p2p_slow_gpu n0 DRAIN"));
  EXPECT_EQ(record.findings(0).component(), "GPU 5");
}

TEST(GpuP2p, NamesTheGpuCommonToDamagedCopies) {
  const auto record = copy_between(fake_nodes(2, 4), [](v1::PeerCopy& copy, const CopyScene& scene) {
    if (scene.node == "n1" && copy.to() == 2) copy.mutable_wrong()->set_count(1);
  });
  ASSERT_THAT(finding_lines(record), ElementsAre("FAIL gpu.p2p_wrong_copy n1 DRAIN"));
  EXPECT_EQ(record.findings(0).component(), "GPU 2");
}

TEST(GpuP2p, JudgesEachNodesAllReduce) {
  auto fleet = wired_fleet(fake_nodes(6, 2));
  fleet.answer<v1::NcclAllReduceTask>([](const auto& spec, const v1::Task& task) {
    if (task.node() == "n0") return failed(v1::Failure::CALL_FAILED, "no space in /dev/shm", "ncclCommInitRank", 2);
    const bool slow = task.node() == "n1" || (task.node() == "n2" && task.round() == 1);
    auto report = nccl_report(spec, task, slow ? 100 : 200);
    if (task.node() == "n3") report.mutable_samples(0)->set_wrong_elements(1);
    return succeeded(report);
  });
  EXPECT_THAT(
      finding_lines(fleet.check({"gpu.p2p"})),
      testing::UnorderedElementsAre("FAIL gpu.p2p_allreduce_failed n0 FIX", "FAIL gpu.p2p_slow_allreduce n1 FIX",
                                    "FAIL allreduce.wrong_value n3 RETEST"));
}

}  // namespace
}  // namespace muster
