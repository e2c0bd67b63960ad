#include <gmock/gmock.h>

#include <random>

#include "coordinator/gate/gate_options.h"
#include "coordinator/gate/return_rules.h"
#include "coordinator/gate/ruling.h"

namespace muster {
namespace {

using testing::HasSubstr;
using testing::MatchesRegex;

constexpr const char* kBeforeDrain = "2026-01-01T10:00:00Z";
constexpr const char* kDrained = "2026-01-01T11:00:00Z";
constexpr const char* kAfterDrain = "2026-01-01T12:00:00Z";

NodeFault fault_of(const std::string& id, const std::string& check, v1::Level level = v1::QUICK) {
  NodeFault fault{.level = level};
  fault.finding.set_id(id);
  fault.finding.set_check(check);
  fault.finding.set_severity(v1::FAIL);
  fault.finding.set_action(v1::DRAIN);
  fault.finding.set_component("eth0");
  fault.finding.set_summary("eth0 carries 50% less than its peers");
  return fault;
}

TEST(DrainReason, ReadsAsASentenceAndGivesBackWhatFailed) {
  NodeFaults faults{fault_of("net.slow_link", "net.bandwidth"), fault_of("gpu.wrong_sm", "gpu.sm", v1::STANDARD),
                    fault_of("gpu.faulted_under_load", "gpu.sm")};
  EXPECT_THAT(
      write_drain_reason("n1", {faults[0]}),
      MatchesRegex(R"(muster: eth0 carries 50% less than its peers \[net.slow_link; net.bandwidth at quick; .{6}])"));
  put_gravest_first(faults);
  const auto reason = read_drain_reason("n1", write_drain_reason("n1", faults)).value_or(DrainReason());
  EXPECT_EQ(reason.finding_id, "gpu.wrong_sm");
  EXPECT_THAT(reason.checks,
              testing::ElementsAre(testing::Pair("gpu.sm", v1::STANDARD), testing::Pair("net.bandwidth", v1::QUICK)));
}

TEST(DrainReason, ThatAnOperatorWroteOrTouchedIsNotMusters) {
  const std::string own = write_drain_reason("n1", {fault_of("net.slow_link", "net.bandwidth")});
  EXPECT_FALSE(read_drain_reason("n2", own));
  for (const auto& text : {own + " ticket 12", "ticket 12 " + own, std::string("muster: said so"), std::string()})
    EXPECT_FALSE(read_drain_reason("n1", text)) << text;
  for (size_t place = 0; place < own.size(); ++place)
    EXPECT_FALSE(read_drain_reason("n1", std::string(own).insert(place, "x"))) << place;
}

TEST(DrainReason, HoldsNoneOfANodesOwnSyntax) {
  const std::vector<std::string> pieces{"\" State=RESUME",
                                        "\n",
                                        "$(id)",
                                        "`",
                                        "'",
                                        "; ",
                                        " [gpu.slow; gpu.gemm at quick",
                                        "]",
                                        "|",
                                        "\\",
                                        "\xff\xfe",
                                        "\x1b[2J",
                                        "a",
                                        std::string(1, '\0')};
  std::mt19937 random(2);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the cases repeat
  for (int round = 0; round < 200; ++round) {
    NodeFault fault = fault_of("gpu.wrong_sm", "gpu.sm");
    for (auto* text : {fault.finding.mutable_summary(), fault.finding.mutable_component()}) {
      for (auto count = random() % 60; count > 0; --count) *text += pieces[random() % pieces.size()];
    }
    const std::string written = write_drain_reason("n1", {fault});
    EXPECT_THAT(written, MatchesRegex(R"(muster: [A-Za-z0-9 .,:%/+_-]* \[gpu.wrong_sm; gpu.sm at quick; .{6}])"));
    EXPECT_LT(written.size(), 200);
    EXPECT_EQ(read_drain_reason("n1", written).value_or(DrainReason()).finding_id, "gpu.wrong_sm");
  }
}

TEST(DrainCap, IsACountOrAShareOfOneNodeAtLeast) {
  EXPECT_EQ(DrainCap().of(4), 1);
  EXPECT_EQ(DrainCap().of(129), 12);
  EXPECT_EQ((DrainCap{.amount = 0}).of(100), 0);
  EXPECT_EQ((DrainCap{.amount = 3, .percent = false}).of(1000), 3);
}

// Drained for a slow link at standard, and since found well at that level.
class MendedNode : public testing::Test {
 protected:
  MendedNode() { add_verdict("net.bandwidth", "eth0"); }

  v1::StoredVerdict& add_verdict(const std::string& check, const std::string& component) {
    auto& verdict = *standing.add_verdicts();
    verdict.set_check(check);
    verdict.set_component(component);
    verdict.set_level(v1::STANDARD);
    verdict.set_status(v1::PASS);
    verdict.set_checked(kAfterDrain);
    return verdict;
  }
  v1::StoredVerdict& pass() { return *standing.mutable_verdicts(0); }
  std::string obstacle() const { return why_it_stays_drained(node, reason, standing); }

  SlurmNode node{.name = "n1", .state = {"IDLE", "DRAIN"}, .gpus = 8, .reason_given = kDrained};
  DrainReason reason{.finding_id = "net.slow_link", .checks = {{"net.bandwidth", v1::STANDARD}}};
  v1::NodeStanding standing;
};

TEST_F(MendedNode, Returns) { EXPECT_EQ(obstacle(), ""); }

TEST_F(MendedNode, StaysOnAPassThatIsOlderLowerExpiredOrNone) {
  const std::vector<std::function<void()>> changes{
      [&] { pass().set_checked(kBeforeDrain); },    [&] { pass().set_level(v1::QUICK); },
      [&] { pass().set_expired("it is 2 h old"); }, [&] { pass().set_status(v1::SKIPPED); },
      [&] { pass().set_status(v1::ERROR); },        [&] { pass().set_check("net.latency"); }};
  const v1::NodeStanding before = standing;
  for (const auto& change : changes) {
    standing = before;
    change();
    EXPECT_THAT(obstacle(), HasSubstr("net.bandwidth has not passed"));
  }
}

TEST_F(MendedNode, StaysWhileAnotherPartsFailureHasOnlyExpired) {
  auto& other = add_verdict("net.bandwidth", "eth1");
  other.set_status(v1::FAIL);
  other.set_expired("it is 2 h old");
  EXPECT_THAT(obstacle(), HasSubstr("has not passed"));
}

TEST_F(MendedNode, StaysWhileTheSameFindingWarnsUnlessItIsWaived) {
  pass().set_status(v1::WARN);
  auto& warning = *pass().add_findings();
  warning.set_severity(v1::WARN);
  warning.set_id("net.slow_path");
  EXPECT_EQ(obstacle(), "");
  warning.set_id("net.slow_link");
  EXPECT_THAT(obstacle(), HasSubstr("has not passed"));
  warning.set_waiver("until 2027-01-01");
  EXPECT_EQ(obstacle(), "");
}

TEST_F(MendedNode, StaysForANewFault) {
  *add_verdict("gpu.health", "GPU 0").add_findings() = fault_of("gpu.ecc_uncorrected", "gpu.health").finding;
  EXPECT_NE(obstacle(), "");
}

TEST_F(MendedNode, StaysWhenItIsAlsoDownOrToReboot) {
  for (const char* state : {"DOWN", "REBOOT_REQUESTED", "FAIL"}) {
    node.state = {"DRAIN", state};
    EXPECT_NE(obstacle(), "") << state;
  }
}

TEST_F(MendedNode, NeverReturnsAfterAWrongValue) {
  reason = {.finding_id = "gpu.wrong_product", .checks = {{"gpu.gemm", v1::QUICK}}};
  add_verdict("gpu.gemm", "GPU 0");
  EXPECT_THAT(obstacle(), HasSubstr("wrong value"));
  reason.finding_id = "gpu.slow_compute";
  EXPECT_THAT(obstacle(), HasSubstr("fewer GPUs"));
  add_verdict("gpu.gemm", "GPU 7");
  EXPECT_EQ(obstacle(), "");
}

TEST_F(MendedNode, AWrongValueWhileDrainedIsSeenAfterALaterPass) {
  v1::Past past;
  auto& found = *past.add_events()->add_findings() = fault_of("gpu.slow_memory", "gpu.memory").finding;
  EXPECT_FALSE(wrong_value_since_drain(standing, past));
  found.set_id("gpu.wrong_memory");
  EXPECT_TRUE(wrong_value_since_drain(standing, past));
}

TEST_F(MendedNode, NeedsAllTheGpusThatSlurmCounts) {
  reason = {.finding_id = "gpu.missing", .checks = {{"gpu.inventory", v1::QUICK}}};
  add_verdict("gpu.inventory", "");
  add_verdict("gpu.health", "GPU 6");
  EXPECT_THAT(obstacle(), HasSubstr("fewer GPUs"));
  add_verdict("gpu.health", "GPU 7");
  EXPECT_EQ(obstacle(), "");
}

TEST(FreshRuling, AnErrorIsNotTheNodesWhenTheGateRanOutOfTime) {
  v1::Record record;
  record.mutable_inputs()->set_timeout_s(10);
  for (const char* id : {"agent.unreachable", "muster.not_measured", "muster.starved"}) {
    auto& finding = *record.add_findings();
    finding.set_id(id);
    finding.set_severity(v1::ERROR);
    finding.add_nodes(id);
  }
  using testing::Key;
  record.mutable_evidence()->set_seconds(4);
  EXPECT_THAT(ruling_of(record).unchecked, testing::ElementsAre(Key("agent.unreachable"), Key("muster.not_measured")));
  record.mutable_evidence()->set_seconds(10.1);
  EXPECT_THAT(ruling_of(record).unchecked, testing::ElementsAre(Key("agent.unreachable")));
}

TEST(StoredRuling, NamesACulpritOnlyForAFreshHeededFaultThatDrains) {
  v1::Standings standings;
  auto& standing = *standings.add_nodes();
  standing.set_node("n1");
  standing.set_verdict(v1::NOT_READY);
  auto& verdict = *standing.add_verdicts();
  verdict.set_check("gpu.xid");
  auto& finding = *verdict.add_findings() = fault_of("gpu.xid_event", "gpu.xid").finding;
  EXPECT_TRUE(ruling_of(standings, {"gpu.xid"}).culprits.contains("n1"));
  EXPECT_EQ(ruling_of(standings, {"gpu.gemm"}).verdict, v1::INCONCLUSIVE);
  finding.set_action(v1::FIX);
  EXPECT_EQ(ruling_of(standings, {"gpu.xid"}).verdict, v1::INCONCLUSIVE);
  finding.set_action(v1::DRAIN);
  verdict.set_expired("the node has rebooted");
  EXPECT_EQ(ruling_of(standings, {"gpu.xid"}).verdict, v1::INCONCLUSIVE);
}

}  // namespace
}  // namespace muster
