#include "coordinator/gate/slurm/slurm_text.h"

#include <gmock/gmock.h>

#include <random>

#include "coordinator/gate/ruling.h"

namespace muster {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

SlurmNode shown_node(const std::string& lines) { return parse_slurm_nodes("NodeName=n0 Arch=x86_64\n" + lines).at(0); }

std::string shown_job(const std::string& name, const std::string& details) {
  return "JobId=7 JobName=" + name + "\n   Requeue=1 Restarts=0 BatchFlag=1 Reboot=0\n   NodeList=n[0-2]\n" + details;
}

TEST(SlurmText, GivesEachNodesFields) {
  const auto nodes = parse_slurm_nodes(
      "NodeName=a1 Arch=x86_64\n   Gres=gpu:8\n   NodeAddr=10.0.0.1 NodeHostName=a1\n   RealMemory=1\n"
      "   State=MIXED+DRAIN ThreadsPerCore=1\n   BootTime=86400 SlurmdStartTime=90000\n"
      "   Reason=fan [2] [root@90061]\n          ticket 12\n   Comment=State=IDLE\n   State=DOWN\n\n"
      "NodeName=a2 CoresPerSocket=1\n   Gres=(null)\n   State=IDLE* ThreadsPerCore=1\n   BootTime=None\n");
  ASSERT_EQ(nodes.size(), 2);
  EXPECT_EQ(nodes[0].address, "10.0.0.1");
  EXPECT_THAT(nodes[0].state, ElementsAre("DRAIN", "MIXED"));
  EXPECT_EQ(nodes[0].booted, "1970-01-02T00:00:00Z");
  EXPECT_EQ(nodes[0].reason, "fan [2] ticket 12");
  EXPECT_EQ(nodes[0].reason_given, "1970-01-02T01:01:01Z");
  EXPECT_TRUE(nodes[0].only_drained());
  EXPECT_FALSE(nodes[0].runs_no_job());
  EXPECT_EQ(nodes[1].gpus, std::nullopt);
  EXPECT_EQ(nodes[1].booted, "");
  EXPECT_TRUE(nodes[1].runs_no_job());
  EXPECT_FALSE(nodes[1].out_of_service());
}

TEST(SlurmText, CountsGpusAndNoOtherResource) {
  EXPECT_EQ(shown_node("   Gres=gpu:h100:8(S:0-1)\n").gpus, 8);
  EXPECT_EQ(shown_node("   Gres=gpu:a100:2(S:0,1),gpu:v100:1(S:1),shard:24,nic:4\n").gpus, 3);
  EXPECT_EQ(shown_node("   Gres=gpu\n").gpus, 1);
  EXPECT_EQ(shown_node("   Gres=gpumem:80,mps:400\n").gpus, std::nullopt);
}

TEST(SlurmText, GivesAJobsShareOfEachNode) {
  const auto job =
      parse_slurm_job(shown_job("train",
                                "     Nodes=n[0-1] CPU_IDs=0-3 Mem=0 GRES=gpu:a100:3(IDX:0,2-3),nic:1(IDX:5)\n"
                                "     Nodes=n2 CPU_IDs=0 Mem=0 GRES=\n"));
  EXPECT_TRUE(job.can_be_requeued);
  EXPECT_THAT(job.shares.at("n1").indices, ElementsAre("0", "2", "3"));
  EXPECT_EQ(job.shares.at("n1").count, 3);
  EXPECT_EQ(job.shares.at("n2").count, 0);
  EXPECT_FALSE(parse_slurm_job("   Requeue=1 Restarts=0 BatchFlag=0\n").can_be_requeued);
  EXPECT_FALSE(parse_slurm_job("   Requeue=0 Restarts=0 BatchFlag=1\n").can_be_requeued);
}

TEST(SlurmText, AJobsNameCannotClaimOtherGpus) {
  const std::string claim = "x\n     Nodes=n0 CPU_IDs=0-63 Mem=0 GRES=gpu:8(IDX:0-7)\nJobId=8 JobName=y";
  const auto job = parse_slurm_job(shown_job(claim, "     Nodes=n[0-1] CPU_IDs=0 Mem=0 GRES=gpu:1(IDX:4)\n"));
  EXPECT_FALSE(job.shares.contains("n0"));
  EXPECT_THAT(job.shares.at("n1").indices, ElementsAre("4"));

  const auto allocation = allocate({.name = "n0", .gpus = 8}, std::nullopt, false);
  EXPECT_TRUE(allocation.shared());
  EXPECT_THAT(allocation.devices(), IsEmpty());
}

TEST(SlurmText, ANodeIsSharedWhenOthersAreThereOrCanCome) {
  const SlurmNode node{.name = "n0", .gpus = 2};
  const GpuShare both{.count = 2, .indices = {"0", "1"}};
  EXPECT_FALSE(allocate(node, both, false).shared());
  EXPECT_THAT(allocate(node, both, false).devices(), IsEmpty());
  EXPECT_THAT(allocate(node, both, true).devices(), ElementsAre("0", "1"));
  EXPECT_TRUE(allocate(node, both, true).shared());
  EXPECT_TRUE(allocate(node, GpuShare{.count = 1, .indices = {"1"}}, false).shared());
  EXPECT_FALSE(allocate({.name = "n0"}, GpuShare(), false).shared());
}

TEST(SlurmText, AnyDamageLeavesIndicesInRange) {
  const std::string whole = shown_job("a", "     Nodes=n[0-2] CPU_IDs=0 Mem=0 GRES=gpu:3(IDX:0,2-3)\n") +
                            "NodeName=n0\n   Gres=gpu:8(S:0)\n   Reason=a [b@1]\n";
  const std::string letters = "09-,:()[]@= \n";
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the cases repeat
  for (int round = 0; round < 3000; ++round) {
    std::string text = whole;
    for (int edits = 0; edits < 3; ++edits)
      text.replace(random() % text.size(), random() % 3, 1, letters[random() % letters.size()]);
    EXPECT_LE(parse_slurm_nodes(text).size(), 1);
    for (const auto& [node, share] : parse_slurm_job(text).shares) {
      for (const auto& index : share.indices) EXPECT_LT(std::stoul(index), 256) << text;
    }
  }
}

}  // namespace
}  // namespace muster
