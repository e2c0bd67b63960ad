// Workers that get no processor, beside links that really are slow or blocked.
#include "tests/sim/cases/said.h"

namespace muster {
namespace {

TEST(Starvation, ALastingOneIsAnErrorOfItsNodeAlone) {
  auto world = calm({});
  world.rails[0].ports[3].starved = 0.6;
  const auto record = simulate(world).record;
  EXPECT_THAT(finding_lines(record), ElementsAre("ERROR muster.starved n3 RETEST"));
  EXPECT_EQ(record.ready_hosts(), "n[0-2,4-7]");
}

TEST(Starvation, OneThatOutlastsTheSearchIsMadeGoodAfterIt) {
  auto world = calm({});
  world.rails[0].ports[3].starved = 0.6;
  world.rails[0].ports[3].starved_rounds = 4;
  EXPECT_THAT(said(world), IsEmpty());
}

TEST(Starvation, ALittleDoesNotExcuseASlowLink) {
  auto world = calm({});
  world.rails[0].ports[3].starved = 0.15;
  world.slow_port(3, 0.4);
  EXPECT_THAT(said(world), ElementsAre("FAIL net.slow_link n3 DRAIN"));
}

TEST(Starvation, NeverDrainsAHealthyNodeOrPassesASlowOne) {
  for (uint64_t seed = 1; seed <= 300; ++seed) {
    World world({.nodes = 4 + static_cast<unsigned>(seed % 30), .seed = seed});
    for (unsigned count = 1 + world.pick(world.layout.nodes / 4); count > 0; --count) {
      auto& port = world.rails[0].ports[world.pick(world.layout.nodes)];
      port.starved = world.uniform(0.05, 1);
      port.starved_rounds = 1 + world.pick(12);
    }
    const unsigned slow = world.pick(world.layout.nodes);
    world.slow_port(slow, world.uniform(0.2, 0.7));
    const auto record = simulate(world).record;
    EXPECT_NE(record.nodes(static_cast<int>(slow)).verdict(), v1::READY)
        << "seed " << seed << testing::PrintToString(finding_lines(record));
    for (const auto& finding : record.findings()) {
      if (finding.action() != v1::DRAIN) continue;
      EXPECT_EQ(index_of(finding.nodes(0)), slow) << "seed " << seed;
    }
  }
}

TEST(Starvation, AProbeIsRepeatedWithMorePatience) {
  auto world = calm({.nodes = 4});
  world.rails[0].ports[1].pause_s = 3;
  EXPECT_THAT(said(world), IsEmpty());
  world.rails[0].ports[1].pause_s = 20;
  EXPECT_THAT(said(world), ElementsAre("ERROR muster.starved n1 RETEST"));
}

TEST(Starvation, AShortPauseDoesNotExcuseAFirewall) {
  auto world = calm({.nodes = 4});
  world.rails[0].ports[1].refuses = true;
  world.rails[0].ports[1].pause_s = 0.5;
  EXPECT_THAT(said(world), ElementsAre("FAIL net.unreachable n1 FIX"));
}

}  // namespace
}  // namespace muster
