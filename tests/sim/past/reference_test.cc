#include "coordinator/history/history_text.h"
#include "tests/sim/past/days.h"

namespace muster {
namespace {

// Neither a specification nor a peer can judge it.
World lone_unknown_gpu() {
  World world = calm({.nodes = 1, .gpus = 1});
  world.nodes[0].mutable_fingerprint()->mutable_gpus(0)->set_model("NVIDIA X1");
  return world;
}

// Ports that state no speed, so that only peers and history can judge them.
World unspecified_links(unsigned nodes) {
  World world = calm({.nodes = nodes});
  for (unsigned node = 0; node < nodes; ++node) interface_of(world, node).clear_speed_mbit();
  return world;
}

TEST(OwnHistory, DecayTooSlowForAnyTwoRunsToDifferStillShows) {
  Days days(lone_unknown_gpu());
  days.settle({"gpu.gemm"});
  std::vector<v1::Status> statuses;
  for (int run = 1; run <= 25; ++run) {
    days.world.gpu_speeds[0][0] = 1 - 0.011 * run;
    statuses.push_back(status_of(days.check({"gpu.gemm"}), "gpu.gemm"));
  }
  EXPECT_EQ(statuses[8], v1::PASS);
  EXPECT_EQ(statuses[9], v1::WARN);
  EXPECT_EQ(statuses[18], v1::FAIL);
  const auto last = days.check({"gpu.gemm"});
  EXPECT_THAT(drained_nodes(last), ElementsAre("n0"));
  EXPECT_THAT(last.findings(0).evidence(), HasSubstr("expected from its own history"));
  EXPECT_EQ(simulate(days.world, {"gpu.gemm"}).record.verdict(), v1::READY) << "without the history";
}

TEST(OwnHistory, AFailingRunNeverLowersTheReference) {
  Days days(lone_unknown_gpu());
  days.settle({"gpu.gemm"});
  const double usual = days.past_of("n0").rates(0).baseline().value();
  days.world.gpu_speeds[0][0] = 0.6;
  for (int run = 0; run < 30; ++run) EXPECT_EQ(days.check({"gpu.gemm"}).verdict(), v1::NOT_READY);
  const auto rate = days.past_of("n0").rates(0);
  EXPECT_EQ(rate.baseline().value(), usual);
  EXPECT_EQ(rate.slow_since(), "2025-03-01T04:00:00Z");
  EXPECT_EQ(rate.baseline().trend_size(), 16);
  EXPECT_FLOAT_EQ(rate.baseline().trend(0), usual);
}

TEST(OwnHistory, TwoLuckyRunsDoNotRaiseIt) {
  Days days(lone_unknown_gpu());
  days.settle({"gpu.gemm"});
  for (const double speed : {1.3, 1.3, 1.0, 1.0}) {
    days.world.gpu_speeds[0][0] = speed;
    EXPECT_THAT(finding_lines(days.check({"gpu.gemm"})), IsEmpty());
  }
}

TEST(OwnHistory, AnotherGpuInTheSlotStartsAnew) {
  Days days(lone_unknown_gpu());
  days.settle({"gpu.gemm"});
  days.world.gpu_speeds[0][0] = 0.6;
  days.facts(0).mutable_gpus(0)->mutable_uuid()->insert(4, "0");
  EXPECT_THAT(finding_lines(days.check({"gpu.gemm"})), IsEmpty());
}

TEST(OwnHistory, AFleetThatSlowsTogetherFailsAndDrainsNothingUntilItIsAccepted) {
  Days days(unspecified_links(4));
  days.settle({"net.bandwidth"});
  for (unsigned node = 0; node < 4; ++node) days.world.slow_port(node, 0.7);
  const auto slow = days.check({"net.bandwidth"});
  EXPECT_THAT(finding_lines(slow), ElementsAre(HasSubstr("FAIL net.slow_rail")));
  EXPECT_THAT(drained_nodes(slow), IsEmpty());

  v1::HistoryQuery all;
  for (const auto& node : slow.nodes()) all.add_nodes(node.name());
  EXPECT_EQ(days.history.forget_references(all), 8);
  EXPECT_EQ(days.check({"net.bandwidth"}).verdict(), v1::READY);
}

TEST(OwnHistory, ANoisyHealthyFleetNeverFails) {
  for (uint64_t seed = 1; seed <= 2; ++seed) {
    Days days(World({.nodes = 4, .gpus = 1, .seed = seed}));
    for (int run = 0; run < 60; ++run) {
      const auto record = days.check({"net.bandwidth", "gpu.gemm", "host.memory"});
      ASSERT_EQ(record.verdict(), v1::READY) << seed << testing::PrintToString(finding_lines(record));
    }
  }
}

TEST(OwnHistory, ItTellsWhenANodeGotSlowAndWhatChangedThen) {
  Days days(lone_unknown_gpu());
  days.settle({"gpu.gemm"});
  days.world.gpu_speeds[0][0] = 0.7;
  days.facts(0).mutable_os()->set_kernel("6.9.0\x1b[2J");
  days.facts(0).mutable_os()->set_boot_id("another");
  days.check({"gpu.gemm"});
  days.check({"gpu.gemm"});
  const auto past = days.past_of("n0");
  ASSERT_EQ(past.events_size(), 1);
  EXPECT_THAT(history_text(past, false, days.now),
              AllOf(HasSubstr("n0, 2025-03-01 04:00:00, run 00000000\n  rebooted\n  changed  kernel: "),
                    HasSubstr("-> 6.9.0"), HasSubstr("  slow     GPU 0 gpu.gemm"), Not(HasSubstr("\x1b"))));
}

TEST(Retention, OldRunsGoAndTheReferenceStays) {
  Days days(lone_unknown_gpu(), {.keep_s = 4.5 * 3600, .record_bytes = 1});
  days.settle({"gpu.gemm"});
  days.world.gpu_speeds[0][0] = 0.6;
  for (int run = 0; run < 10; ++run) EXPECT_EQ(days.check({"gpu.gemm"}).verdict(), v1::NOT_READY);
  EXPECT_EQ(days.history.past({}).runs_size(), 6);
  EXPECT_FALSE(days.history.record(""));
}

TEST(Retention, OneRunFromAClockThatJumpedDeletesNothing) {
  Days days(lone_unknown_gpu(), {.keep_s = 10 * 3600});
  days.settle({"gpu.gemm"});
  const int64_t true_time = std::exchange(days.now, days.now + int64_t{1000} * 3600);
  days.check({"gpu.gemm"});
  days.now = true_time;
  days.check({"gpu.gemm"});
  EXPECT_EQ(days.history.past({}).runs_size(), 5);
}

TEST(Retention, TheNewestRecordsThatFitAreKeptWhole) {
  Days pilot(lone_unknown_gpu());
  pilot.settle({"gpu.gemm"});
  const size_t bytes = pilot.check({"gpu.gemm"}).ByteSizeLong();
  Days days(lone_unknown_gpu(), {.record_bytes = 3 * bytes});
  std::vector<v1::Record> records;
  records.reserve(6);
  for (int run = 0; run < 6; ++run) records.push_back(days.check({"gpu.gemm"}));
  EXPECT_FALSE(days.history.record(records[2].inputs().run_id()));
  EXPECT_EQ(days.history.record(records[4].inputs().run_id()).value_or(v1::Record()).SerializeAsString(),
            records[4].SerializeAsString());
  EXPECT_EQ(days.history.past({}).runs_size(), 6);
}

}  // namespace
}  // namespace muster
