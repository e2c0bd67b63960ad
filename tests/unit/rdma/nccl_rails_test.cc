#include <fmt/core.h>

#include <algorithm>
#include <random>
#include <set>

#include "muster/v1/nccl.pb.h"
#include "tests/unit/rdma/machines_run.h"

namespace muster {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

std::string variable_of(const v1::Task& task, std::string_view name) {
  for (const auto& variable : task.env()) {
    if (variable.name() == name) return variable.value();
  }
  return "";
}

// A pair runs at the rate of its slower port. Ports are "n2 =mlx5_1:1" or "n2 =eth0".
class NcclRails : public MachinesRun {
 protected:
  NcclRails() {
    answer_ = [this](const v1::Task& /*task*/, const std::vector<const v1::Task*>& pair) {
      v1::AllReduceReport report;
      auto& sample = *report.add_samples();
      sample.set_bytes(48e9);
      for (const auto* each : pair) {
        const std::string hca = variable_of(*each, "NCCL_IB_HCA");
        const std::string port = each->node() + " " + (hca.empty() ? variable_of(*each, "NCCL_SOCKET_IFNAME") : hca);
        if (port == broken_) return failed(v1::Failure::CALL_FAILED, "remote error");
        sample.set_seconds(std::max(sample.seconds(), port == slow_ ? 1.5 : 1));
        report.set_transport(hca.empty() || on_sockets_ ? "NET/Socket/eth0" : "NET/IB/mlx5/GDRDMA");
      }
      return succeeded(report);
    };
  }

  std::string slow_;
  std::string broken_;
  bool on_sockets_ = false;
};

TEST_F(NcclRails, EachPortIsTestedFromTheGpuBesideIt) {
  build(4, 2);
  EXPECT_THAT(run("nccl.rails"), IsEmpty());
  EXPECT_TRUE(all_results_are(v1::PASS));
  std::set<std::string> tested;
  for (const auto& trial : record_.evidence().trials()) {
    const auto& task = trial.task();
    if (task.check() != "nccl.rails") continue;
    EXPECT_EQ(variable_of(task, "NCCL_IB_HCA"), fmt::format("=mlx5_{}:1", task.gpus(0).back()));
    tested.insert(task.gpus(0));
  }
  EXPECT_EQ(tested.size(), 8);
}

TEST_F(NcclRails, AnAlgorithmThatNeedsTheWholeJobGivesWayToARing) {
  build(2, 1);
  const auto algorithm_under = [&](const std::string& jobs) {
    set_variable("NCCL_ALGO", jobs);
    run("nccl.rails");
    return variable_of(record_.evidence().trials().rbegin()->task(), "NCCL_ALGO");
  };
  for (const char* jobs : {"NVLSTree", "CollnetDirect,NVLS", "ring,tree;allreduce:nvls"}) {
    EXPECT_EQ(algorithm_under(jobs), "Ring") << jobs;
  }
  for (const char* jobs : {"Tree", "^NVLS", "Tree,NVLSTree"}) EXPECT_EQ(algorithm_under(jobs), jobs);
}

TEST_F(NcclRails, AnySlowPortIsNamedInFourRounds) {
  build(7, 3);
  std::mt19937 random(4);
  for (int trial = 0; trial < 8; ++trial) {
    const auto node = random() % 7;
    const auto rail = random() % 3;
    inputs_.set_seed(random());
    slow_ = fmt::format("n{} =mlx5_{}:1", node, rail);
    EXPECT_THAT(run("nccl.rails"), ElementsAre(fmt::format("net.slow_link FAIL DRAIN n{} mlx5_{}:1", node, rail)));
    EXPECT_LT(record_.evidence().trials().rbegin()->task().round(), 4);
  }
}

TEST_F(NcclRails, AFallBackToSocketsFailsUnlessTheJobAskedForThem) {
  build(2, 1);
  on_sockets_ = true;
  EXPECT_THAT(run("nccl.rails"), ElementsAre("nccl.socket_fallback FAIL FIX n0,n1 GPU 0"));
  set_variable("NCCL_IB_DISABLE", "1");
  EXPECT_THAT(run("nccl.rails"), IsEmpty());
  EXPECT_TRUE(all_results_are(v1::PASS));
}

TEST_F(NcclRails, AnErrorThatFollowsOneNodeNamesItAndDrainsNothing) {
  build(6, 1);
  broken_ = "n3 =mlx5_0:1";
  EXPECT_THAT(run("nccl.rails"), ElementsAre("nccl.rail_failed FAIL FIX n3 mlx5_0:1"));
}

TEST_F(NcclRails, NcclGivesUpOnADeadPathBeforeTheDeadlineWhateverTheJobSets) {
  build(2, 1);
  set_variable("NCCL_IB_TIMEOUT", "22");
  run("nccl.rails");
  const auto& task = record_.evidence().trials().rbegin()->task();
  const double each_try_ms = 0.004096 * (1U << std::stoul(variable_of(task, "NCCL_IB_TIMEOUT")));
  EXPECT_LT(each_try_ms * (1 + std::stoi(variable_of(task, "NCCL_IB_RETRY_CNT"))), task.deadline_ms() / 2.0);
}

TEST_F(NcclRails, RailsThatNeedTheSameGpuTakeTurns) {
  build(4, 1);
  set_variable("NCCL_IB_DISABLE", "1");
  adjust_ = [](int node, v1::Fingerprint& facts) {
    auto& second = *facts.add_interfaces() = facts.interfaces(0);
    second.set_name("eth1");
    second.set_addresses(0, fmt::format("10.1.0.{}/24", node + 1));
  };
  slow_ = "n1 =eth1";
  EXPECT_THAT(run("nccl.rails"), ElementsAre("net.slow_link FAIL DRAIN n1 eth1"));
  std::set<std::pair<unsigned, std::string>> uses;
  for (const auto& trial : record_.evidence().trials()) {
    if (trial.task().check() != "nccl.rails") continue;
    EXPECT_TRUE(uses.emplace(trial.task().round(), trial.task().gpus(0)).second);
  }
}

TEST_F(NcclRails, AgentsOnOneNetworkStackHaveNoRail) {
  build(2, 1);
  adjust_ = [](int /*node*/, v1::Fingerprint& facts) {
    facts.mutable_os()->set_boot_id("one machine");
    facts.mutable_os()->set_network_namespace("one stack");
  };
  EXPECT_THAT(run("nccl.rails"), IsEmpty());
  EXPECT_TRUE(all_results_are(v1::SKIPPED));
}

}  // namespace
}  // namespace muster
