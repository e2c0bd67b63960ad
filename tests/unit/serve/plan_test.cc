#include <gmock/gmock.h>

#include <cmath>

#include "coordinator/serve/periodic_plan.h"
#include "coordinator/serve/right_of_way.h"
#include "coordinator/serve/run_inputs.h"
#include "tests/support/refusal.h"

namespace muster {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::Not;
using testing::Pair;

auto named(const char* name) { return Field(&RosterNode::name, name); }

struct Cluster {
  explicit Cluster(unsigned size) {
    for (unsigned index = 0; index < size; ++index) {
      members.push_back({.name = "n" + std::to_string(index)});
      standings.add_nodes()->set_node(members.back().name);
    }
  }

  RosterNodes members;
  v1::Standings standings;
};

TEST(Sinfo, OnlyIdleNodesAndMustersOwnDrainsAreFree) {
  const Occupancy slurm = read_sinfo(
      "a|idle|none\r\na|idle|none\nb|planned|none\nc|drained|muster: eth0 | slow\n"
      "d|drained|mustering for repair\nsecond line\ne|draining|muster: x\nf|idle*|none\ng|idle~|none\nh|mixed|none\n"
      "i|drained*|muster: x\nj|reserved|none\nk|completing|none\n");
  std::string free;
  for (const char node : std::string("abcdefghijkz")) {
    if (slurm.why_taken({node}).empty()) free += node;
  }
  EXPECT_EQ(free, "abc");
  EXPECT_THAT(slurm.drained, ElementsAre(Pair("c", "muster: eth0 | slow")));
}

TEST(PeriodicPlan, ABatchTakesThoseThatWaitedLongestAndListsAllOthers) {
  Cluster cluster(6);
  cluster.members[0].trouble = "no agent";
  cluster.standings.mutable_nodes(3)->set_last_checked("2026-06-15T12:00:00Z");
  cluster.standings.mutable_nodes(4)->set_last_checked("2026-06-14T12:00:00Z");
  const auto plan = plan_periodic_run(
      cluster.members, cluster.standings, {.nodes = {{"n1", "a job"}}},
      [](const std::string& node) { return node == "n2"; }, 2);
  EXPECT_THAT(plan.nodes, ElementsAre(named("n4"), named("n5")));
  ASSERT_EQ(plan.untested.size(), 4);
  EXPECT_EQ(plan.untested[3].reason(), kLeftForLater);
  EXPECT_EQ(plan.untested[3].last_checked(), "2026-06-15T12:00:00Z");
}

TEST(PeriodicPlan, ADrainedNodeIsRecheckedAtTheLevelAtWhichItFailed) {
  Cluster cluster(6);
  v1::Inputs regular;
  regular.set_level(v1::QUICK);
  regular.add_checks("net.bandwidth");
  auto& failed = *cluster.standings.mutable_nodes(4)->add_verdicts();
  failed.set_check("net.bandwidth");
  failed.set_status(v1::FAIL);
  failed.set_level(v1::QUICK);
  const Occupancy slurm{.drained = {{"n4", "muster: slow"}}};
  EXPECT_FALSE(plan_recheck(cluster.members, cluster.standings, slurm, regular));

  failed.set_level(v1::STANDARD);
  cluster.standings.mutable_nodes(0)->set_verdict(v1::NOT_READY);
  EXPECT_FALSE(plan_recheck(cluster.members, cluster.standings, {}, regular));
  const Recheck recheck = plan_recheck(cluster.members, cluster.standings, slurm, regular).value_or(Recheck());
  EXPECT_THAT(recheck.nodes, ElementsAre(named("n4"), named("n1"), named("n2"), named("n3")));
  EXPECT_EQ(recheck.level, v1::STANDARD);
  EXPECT_THAT(recheck.checks, ElementsAre("net.bandwidth"));
}

TEST(RightOfWay, AClaimEndsOnlyARunOnItsNodesEvenOneThatIsAboutToStart) {
  RightOfWay right(1000);
  right.enter({"a", "b"});
  EXPECT_FALSE(right.claim({"c"}) || right.yielding());
  EXPECT_TRUE(right.claim({"b"}) && right.yielding());
  EXPECT_THAT(right.leave(), HasSubstr("wants b"));
  right.enter({"a"});
  EXPECT_FALSE(right.yielding());
  right.enter({"a", "c"});
  EXPECT_TRUE(right.yielding());
}

TEST(RunInputs, CollectivesRunOnlyWithinTheCap) {
  v1::RunRequest request;
  request.mutable_inputs()->set_most_pairs(2);
  v1::Inputs inputs = requested_inputs(Settings(), request);
  fit_to_cap(inputs, 4, false);
  EXPECT_THAT(inputs.checks(), Contains("mpi.allreduce"));
  fit_to_cap(inputs, 5, false);
  for (const char* id : {"mpi.allreduce", "nccl.allreduce", "amp.step"})
    EXPECT_THAT(inputs.checks(), Not(Contains(id)));
  EXPECT_THAT(inputs.checks(), Contains("nccl.rails"));
}

TEST(RunInputs, ARequestThatNoCommandWouldSendIsRefused) {
  const auto refusal = [](void (*spoil)(v1::Inputs&)) {
    v1::RunRequest request;
    spoil(*request.mutable_inputs());
    return refusal_of([&] { requested_inputs(Settings(), request); });
  };
  EXPECT_THAT(refusal([](v1::Inputs& inputs) { inputs.set_timeout_s(NAN); }), HasSubstr("timeout_s"));
  EXPECT_THAT(refusal([](v1::Inputs& inputs) { inputs.set_timeout_s(-1); }), HasSubstr("timeout_s"));
  EXPECT_THAT(refusal([](v1::Inputs& inputs) { inputs.set_level(v1::SOAK); }), HasSubstr("soak_s"));
  EXPECT_THAT(refusal([](v1::Inputs& inputs) { inputs.add_checks("net.bandwith"); }), HasSubstr("net.bandwidth"));
  EXPECT_THAT(refusal([](v1::Inputs& inputs) { inputs.mutable_job()->set_root("/"); }), HasSubstr("no tree"));
}

TEST(Sinfo, GivesEachNodesGpus) {
  const Occupancy slurm = read_sinfo("a|idle gpu:a100:7(S:0-1),shard:8|none\nb|idle (null)|none\nc|mixed gpu:8|none\n");
  EXPECT_THAT(slurm.gpus, ElementsAre(Pair("a", 7), Pair("c", 8)));
  EXPECT_EQ(slurm.why_taken("a") + slurm.why_taken("b"), "");
}

TEST(PeriodicPlan, AWrongValueIsNotRetestedBeforeItsNodeIsDrained) {
  Cluster cluster(3);
  for (int index = 0; index < 3; ++index) {
    auto& verdict = *cluster.standings.mutable_nodes(index)->add_verdicts();
    verdict.set_status(v1::FAIL);
    auto& finding = *verdict.add_findings();
    finding.set_id(index == 0 ? "gpu.slow" : "gpu.wrong_product");
    finding.set_severity(v1::FAIL);
    finding.set_action(v1::DRAIN);
  }
  const auto plan = plan_periodic_run(
      cluster.members, cluster.standings, {.drained = {{"n2", "muster: wrong"}}},
      [](const std::string& /*node*/) { return false; }, 8);
  EXPECT_THAT(plan.nodes, ElementsAre(named("n0"), named("n2")));
  EXPECT_THAT(plan.untested.at(0).reason(), HasSubstr("wrong value"));
}

}  // namespace
}  // namespace muster
