#include "coordinator/checks/rates.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <random>

namespace muster {
namespace {

Rate rate_on(unsigned node, std::vector<double> attempts, std::optional<double> specification = std::nullopt) {
  return {.node = fmt::format("n{}", node),
          .name = "bf16",
          .attempts = std::move(attempts),
          .kind = "model",
          .specification = specification};
}

std::vector<JudgedRate> judged_rates(const std::vector<Rate>& rates, const v1::Policy& policy = {}) {
  v1::Record record;
  *record.mutable_inputs()->mutable_policy() = policy;
  return judge_rates(RunView(record), "gpu.gemm", rates);
}

v1::Status status_against_100(std::vector<double> attempts) {
  return judged_rates({rate_on(0, std::move(attempts), 100)})[0].status;
}

TEST(Rates, WarnsAtTenPercentAndFailsAtTwenty) {
  EXPECT_EQ(status_against_100({91}), v1::PASS);
  EXPECT_EQ(status_against_100({90, 90}), v1::WARN);
  EXPECT_EQ(status_against_100({81, 81}), v1::WARN);
  EXPECT_EQ(status_against_100({80, 80}), v1::FAIL);
}

TEST(Rates, OneSlowSampleNeverFails) {
  EXPECT_TRUE(judged_rates({rate_on(0, {50}, 100)})[0].wants_retest);
  EXPECT_EQ(status_against_100({50}), v1::ERROR);
  EXPECT_EQ(status_against_100({50, 99}), v1::PASS);
}

TEST(Rates, PeersCatchWhatTheSpecificationLetsThrough) {
  const auto judged = judged_rates({rate_on(0, {100}, 70), rate_on(1, {101}, 70), rate_on(2, {75, 76}, 70)});
  EXPECT_EQ(judged[0].status, v1::PASS);
  EXPECT_EQ(judged[2].status, v1::FAIL);
  EXPECT_EQ(judged[2].reference, "peers");
}

TEST(Rates, AFleetThatIsSlowAllOverIsNotDrained) {
  const std::vector rates{rate_on(0, {70, 70}, 100), rate_on(1, {71, 71}, 100)};
  ResultDraft result({"n0"}, {});
  report_rate(result, rates[0], judged_rates(rates)[0], {.id = "slow", .action = v1::DRAIN});
  ASSERT_EQ(result.findings().size(), 1U);
  EXPECT_EQ(result.findings()[0].severity, v1::FAIL);
  EXPECT_EQ(result.findings()[0].action, v1::FIX);
}

TEST(Rates, WhereMostAreSlowTheFastGroupIsTheReference) {
  EXPECT_DOUBLE_EQ(peer_reference({50, 50, 51, 51, 52, 100, 102}, 0.1), 101);
  EXPECT_DOUBLE_EQ(peer_reference({50, 50, 51, 51, 52, 100}, 0.1), 51);
}

TEST(Rates, ThePolicyReplacesTheSpecificationOnItsNodes) {
  v1::Policy policy;
  auto& row = *policy.add_rates();
  row.set_check("gpu.gemm");
  row.set_measurement("bf16");
  row.set_value(70);
  row.set_nodes("N[0-3]");
  EXPECT_EQ(judged_rates({rate_on(2, {70, 70}, 100)}, policy)[0].status, v1::PASS);
  EXPECT_EQ(judged_rates({rate_on(4, {70, 70}, 100)}, policy)[0].status, v1::FAIL);
}

TEST(Rates, FleetNoiseFailsNobodyAndHidesNoFault) {
  std::mt19937 random(3);
  std::normal_distribution noise(100.0, 2.0);
  for (int trial = 0; trial < 100; ++trial) {
    const unsigned size = 4 + random() % 300;
    const unsigned slow = random() % (size / 4 + 1);
    std::vector<Rate> rates;
    for (unsigned node = 0; node < size; ++node)
      rates.push_back(rate_on(node, std::vector(2, noise(random) * (node < slow ? 0.7 : 1))));
    const auto judged = judged_rates(rates);
    for (unsigned node = 0; node < size; ++node)
      ASSERT_EQ(judged[node].status == v1::FAIL, node < slow) << judged[node].evidence;
  }
}

}  // namespace
}  // namespace muster
