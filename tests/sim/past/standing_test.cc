#include <random>

#include "tests/sim/past/days.h"

namespace muster {
namespace {

Days::Change on_gpu(const std::string& index) {
  return [index](v1::Inputs& inputs) { inputs.add_devices(index); };
}

v1::StandingQuery about_n0(const std::function<void(v1::StandingQuery::Node&)>& change) {
  v1::StandingQuery query;
  query.add_nodes()->set_name("n0");
  change(*query.mutable_nodes(0));
  return query;
}

TEST(Standing, OnlyWhatWasMeasuredIsReady) {
  Days days(calm({.nodes = 2, .gpus = 2}));
  EXPECT_EQ(days.standing().reason(), "it has never been checked");
  days.check({"gpu.gemm"});
  EXPECT_EQ(days.standing({"gpu.gemm"}).verdict(), v1::READY);
  EXPECT_EQ(days.standing({"gpu.gemm", "gpu.memory"}).reason(), "gpu.memory has not run");
  v1::StandingQuery thorough;
  thorough.set_level(v1::STANDARD);
  EXPECT_EQ(days.standing({"gpu.gemm"}, thorough).reason(), "gpu.gemm: it ran at a lower level");
}

TEST(Standing, AVerdictExpiresWithAgeARebootOrAChangedFingerprint) {
  Days days(calm({.nodes = 2, .gpus = 1}));
  days.check({"gpu.gemm"});
  v1::StandingQuery young;
  young.set_max_age_s(7200);
  days.check({"net.bandwidth"});
  EXPECT_EQ(days.standing({"gpu.gemm"}, young).verdict(), v1::READY);
  days.check({"net.bandwidth"});
  EXPECT_EQ(days.standing({"gpu.gemm"}, young).reason(), "gpu.gemm: it is 2 h old");

  const auto in_boot = [&](const std::string& id) {
    return days.standing({"gpu.gemm"}, about_n0([&](auto& node) { node.set_boot_id(id); })).verdict();
  };
  EXPECT_EQ(in_boot(days.facts(0).os().boot_id()), v1::READY);
  EXPECT_EQ(in_boot("another"), v1::INCONCLUSIVE);
  EXPECT_EQ(
      days.standing({"gpu.gemm"}, about_n0([&](auto& node) { node.set_booted(timestamp_of(days.now)); })).reason(),
      "gpu.gemm: the node has rebooted");

  days.facts(0).mutable_memory()->set_available_mib(1);
  days.check({"net.bandwidth"});
  EXPECT_EQ(days.standing({"gpu.gemm"}).verdict(), v1::READY);
  days.facts(0).mutable_driver()->set_version("999.1");
  days.check({"net.bandwidth"});
  EXPECT_EQ(days.standing({"gpu.gemm"}).reason(), "gpu.gemm: NVIDIA driver has changed");
  EXPECT_EQ(days.standing({"net.bandwidth"}).verdict(), v1::READY);
}

TEST(Standing, APassOnOneRailSpeaksOnlyForThatOne) {
  Days days(calm({.nodes = 4, .rails = 2, .gpus = 1}));
  const std::vector<std::string> checks{"net.bandwidth", "gpu.gemm"};
  const auto on_rails = [&](const std::vector<std::string>& asked, const std::vector<std::string>& rails) {
    v1::StandingQuery query;
    query.mutable_rails()->mutable_names()->Add(rails.begin(), rails.end());
    return days.standing(asked, query).reason();
  };
  days.check(checks, [](v1::Inputs& inputs) { inputs.add_rails("eth0"); });
  EXPECT_EQ(on_rails(checks, {"eth0"}), "");
  EXPECT_EQ(on_rails(checks, {"eth0", "eth1"}), "net.bandwidth: it ran with other --rails");
  EXPECT_EQ(on_rails(checks, {}), "net.bandwidth: it ran with other --rails");
  EXPECT_EQ(on_rails({"gpu.gemm"}, {"eth1"}), "");
  EXPECT_EQ(days.standing(checks).verdict(), v1::READY) << "to a caller that does not speak of rails";
  days.check(checks);
  EXPECT_EQ(on_rails(checks, {}), "");
  EXPECT_EQ(on_rails(checks, {"eth0"}), "");
}

TEST(Standing, APassOnOneGpuSpeaksOnlyForThatOne) {
  Days days(calm({.nodes = 1, .gpus = 2}));
  days.check({"gpu.gemm"}, on_gpu("0"));
  EXPECT_THAT(days.standing({"gpu.gemm"}).reason(), HasSubstr("no verdict on GPU 1"));
  EXPECT_EQ(days.standing({"gpu.gemm"}, about_n0([](auto& node) { node.add_devices("0"); })).verdict(), v1::READY);
  EXPECT_EQ(days.standing({"gpu.gemm"}, about_n0([](auto& node) { node.add_devices("7"); })).verdict(),
            v1::INCONCLUSIVE);
  days.check({"gpu.gemm"}, on_gpu("1"));
  EXPECT_EQ(days.standing({"gpu.gemm"}).verdict(), v1::READY);
}

TEST(Standing, AFailureStandsUntilTheSamePartPassesAtTheSameLevel) {
  Days days(calm({.nodes = 1, .gpus = 2}));
  days.world.gpu_speeds[0][1] = 0.5;
  days.check({"gpu.gemm"}, at_standard);
  days.world.gpu_speeds[0][1] = 1;
  days.check({"gpu.gemm"});
  EXPECT_EQ(days.standing().verdict(), v1::NOT_READY);
  days.check({"gpu.gemm"}, [](v1::Inputs& inputs) {
    at_standard(inputs);
    inputs.add_devices("0");
  });
  EXPECT_EQ(days.standing().verdict(), v1::NOT_READY);
  days.check({"gpu.gemm"}, at_standard);
  EXPECT_EQ(days.standing().verdict(), v1::READY);
  EXPECT_THAT(days.past_of("n0").events().rbegin()->cleared(), testing::Contains(HasSubstr("on GPU 1")));
}

TEST(Standing, AnExpiredFailureIsKeptUntilItsPartIsTestedAgain) {
  Days days(calm({.nodes = 1, .gpus = 2}));
  const auto has_failure = [&] {
    return std::ranges::count(days.standing().verdicts(), v1::FAIL, &v1::StoredVerdict::status) > 0;
  };
  days.world.gpu_speeds[0][1] = 0.5;
  days.check({"gpu.gemm"});
  days.world.gpu_speeds[0][1] = 1;
  days.facts(0).mutable_os()->set_boot_id("another");
  days.check({"gpu.gemm"}, on_gpu("0"));
  EXPECT_TRUE(has_failure());
  days.check({"gpu.gemm"});
  EXPECT_FALSE(has_failure());
}

TEST(Standing, ASlowLinkIsNotClearedByTheOnePartnerThatItHoldsBack) {
  for (const bool rebooted : {false, true}) {
    Days days(calm({.nodes = 4}));
    const auto has_failure = [&] {
      return std::ranges::count(days.standing().verdicts(), v1::FAIL, &v1::StoredVerdict::status) > 0;
    };
    days.world.slow_port(0, 0.5);
    days.check({"net.bandwidth"});
    if (rebooted) days.facts(0).mutable_os()->set_boot_id("another");
    days.world.nodes.resize(2);
    days.check({"net.bandwidth"});
    EXPECT_TRUE(has_failure());
    days.world.slow_port(0, 1);
    days.check({"net.bandwidth"});
    EXPECT_FALSE(has_failure());
  }
}

TEST(Standing, AMendedLinkIsClearedInAFleetThatHasBecomeSlower) {
  Days days(calm({.nodes = 4}));
  days.world.slow_port(0, 0.5);
  days.check({"net.bandwidth"});
  for (unsigned node = 0; node < 4; ++node) days.world.slow_port(node, 0.85);
  days.check({"net.bandwidth"});
  EXPECT_EQ(days.standing().verdict(), v1::READY);
}

TEST(Standing, AFindingOfAllNodesIsStoredWithoutTheirList) {
  Days days(calm({.nodes = 40}));
  days.check({"net.reachability"}, [](v1::Inputs& inputs) { inputs.add_rails("eth9"); });
  const v1::Past past = days.past_of("n7");
  ASSERT_EQ(past.events(0).findings(0).id(), "net.no_such_interface");
  EXPECT_THAT(past.events(0).findings(0).nodes(), ElementsAre("n7"));
}

TEST(Standing, ASlowLinkIsItsOwnersAndALoneRunDoesNotClearIt) {
  Days days(calm({.nodes = 4}));
  days.world.slow_port(0, 0.5);
  days.check({"net", "mpi"});
  EXPECT_EQ(days.standing().verdict(), v1::NOT_READY);
  EXPECT_EQ(days.standing({}, about_n0([](auto& node) { node.set_name("n1"); })).verdict(), v1::READY);

  const auto all = days.world.nodes;
  days.world.nodes.resize(1);
  days.check({"net", "mpi"});
  EXPECT_EQ(days.standing().verdict(), v1::NOT_READY);
  days.world.nodes = all;
  days.world.slow_port(0, 1);
  days.check({"net", "mpi"});
  EXPECT_EQ(days.standing().verdict(), v1::READY);
}

TEST(Standing, ALoneRunDoesNotVouchForAJobOfSeveralNodes) {
  Days days(calm({.nodes = 1, .gpus = 1}));
  days.check({"net.bandwidth", "gpu.gemm"});
  EXPECT_EQ(days.standing({"net.bandwidth", "gpu.gemm"}).verdict(), v1::READY);
  v1::StandingQuery two = about_n0([](auto& /*node*/) {});
  two.add_nodes()->set_name("n1");
  EXPECT_EQ(days.standing({"net.bandwidth", "gpu.gemm"}, two).reason(), "net.bandwidth: it ran on this node alone");
}

TEST(Standing, AnAbsentAgentLeavesItInDoubtAndABusyOrInterruptedRunChangesNothing) {
  Days days(calm({.nodes = 2, .gpus = 1}));
  days.check({"gpu.gemm"});
  days.world.nodes[0].mutable_absence()->set_kind(v1::Absence::BUSY);
  days.check({"gpu.gemm"});
  EXPECT_EQ(days.standing({"gpu.gemm"}).verdict(), v1::READY);

  days.world.nodes[0].mutable_absence()->set_kind(v1::Absence::SILENT);
  auto interrupted = days.measure({"gpu.gemm"});
  interrupted.mutable_evidence()->set_complete(false);
  days.history.add(interrupted);
  EXPECT_EQ(days.standing({"gpu.gemm"}).verdict(), v1::READY);

  days.check({"gpu.gemm"});
  EXPECT_EQ(days.standing({"gpu.gemm"}).reason(), "the agent does not answer");
  days.world.nodes[0].clear_absence();
  days.check({"gpu.gemm"});
  EXPECT_EQ(days.standing({"gpu.gemm"}).verdict(), v1::READY);
}

// Whatever runs came in whatever order, it is ready only if each GPU's last measurement passed.
TEST(Standing, AnyOrderOfRunsNeverPassesASlowGpu) {
  std::mt19937 random(7);  // NOLINT(bugprone-random-generator-seed): the cases must repeat
  Days days(calm({.nodes = 1, .gpus = 2}));
  std::array<bool, 2> passed{};
  unsigned ready = 0;
  for (int run = 0; run < 80; ++run) {
    const unsigned gpu = random() % 3;  // 2: both
    const bool thorough = random() % 2 == 0;
    for (auto& speed : days.world.gpu_speeds[0]) speed = random() % 5 == 0 ? 0.5 : 1;
    days.check({"gpu.gemm"}, [&](v1::Inputs& inputs) {
      if (gpu < 2) inputs.add_devices(std::to_string(gpu));
      if (thorough) at_standard(inputs);
    });
    for (unsigned each = 0; each < 2; ++each) {
      if (gpu == 2 || gpu == each) passed.at(each) = days.world.gpu_speeds[0][each] == 1;
    }
    const auto standing = days.standing({"gpu.gemm"});
    ready += standing.verdict() == v1::READY ? 1 : 0;
    ASSERT_TRUE(standing.verdict() != v1::READY || (passed[0] && passed[1])) << "run " << run;
    ASSERT_TRUE(standing.verdict() == v1::READY || !(thorough && gpu == 2 && passed[0] && passed[1])) << "run " << run;
    ASSERT_LE(standing.verdicts_size(), 16);
  }
  EXPECT_GT(ready, 10);
}

}  // namespace
}  // namespace muster
