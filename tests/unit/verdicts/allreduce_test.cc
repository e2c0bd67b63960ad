#include <gmock/gmock.h>

#include <numeric>
#include <random>

#include "common/scratch_directory.h"
#include "coordinator/history/history.h"
#include "coordinator/judge/judge.h"
#include "coordinator/serve/periodic_plan.h"
#include "kernels/collective/exact_sums.h"
#include "tests/support/records.h"
#include "tests/unit/verdicts/mpi_fleet.h"

namespace muster {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

v1::Record check_mpi(const std::function<v1::Outcome(const v1::Task&)>& respond,
                     const std::function<void(v1::Inputs&)>& adjust = {}) {
  FakeFleet fleet(fake_nodes(4));
  if (adjust) adjust(fleet.inputs());
  answer_mpi(fleet, respond);
  return fleet.check({"mpi"});
}

void expect_busbw_of_two(v1::Inputs& inputs) {
  auto& rate = *inputs.mutable_policy()->add_rates();
  rate.set_check("mpi.allreduce");
  rate.set_measurement("busbw");
  rate.set_value(2);
}

v1::Outcome with_wrong_sum(const v1::Task& task) {
  auto report = mpi_report(task);
  report.mutable_samples(0)->set_wrong_elements(1);
  report.mutable_samples(0)->mutable_first_wrong()->set_index(77);
  return succeeded(report);
}

TEST(AllReduce, ReportsBusBandwidthAsNcclTestsDefinesIt) {
  const auto record = check_mpi(healthy_mpi);
  EXPECT_EQ(record.verdict(), v1::READY);
  EXPECT_DOUBLE_EQ(measurement_of(record, "mpi.allreduce", "algbw").value(), 1);
  EXPECT_DOUBLE_EQ(measurement_of(record, "mpi.allreduce", "busbw").value(), 1.5);
  EXPECT_DOUBLE_EQ(measurement_of(record, "mpi.allreduce", "latency").value(), 20);
}

TEST(AllReduce, OneNodeIsSkippedAndSoNothingIsMeasured) {
  const auto record = FakeFleet(fake_nodes(1)).check({"mpi"});
  EXPECT_EQ(status_of(record, "mpi.allreduce"), v1::SKIPPED);
  EXPECT_EQ(record.verdict(), v1::INCONCLUSIVE);
}

TEST(AllReduce, BuildsWithDifferentMajorsOfMpiSayWhyTheyCannotMeet) {
  const auto with_versions = [](const char* first, const char* others) {
    auto nodes = fake_nodes(3);
    for (auto& node : nodes) {
      auto& library = *node.mutable_fingerprint()->add_libraries();
      library.set_name("muster-mpi");
      library.set_version(node.name() == "n0" ? first : others);
    }
    FakeFleet fleet(nodes);
    answer_mpi(fleet, healthy_mpi);
    return fleet.check({"mpi"});
  };
  EXPECT_EQ(with_versions("4.1.4", "4.1.6").verdict(), v1::READY);
  const v1::Record mixed = with_versions("4.1.4", "5.0.5");
  EXPECT_THAT(finding_lines(mixed), ElementsAre("ERROR muster.mixed_builds - FIX"));
  EXPECT_EQ(mixed.findings(0).evidence(), "Open MPI 4 on n0; Open MPI 5 on n[1-2]");
}

TEST(AllReduce, WorldsOfOneFail) {
  const auto record = check_mpi([](const v1::Task& task) {
    auto report = mpi_report(task);
    report.set_world_size(1);
    return succeeded(report);
  });
  EXPECT_THAT(finding_lines(record), ElementsAre("FAIL allreduce.wrong_world n0,n1,n2,n3 FIX"));
}

TEST(AllReduce, AWrongSumOnOneRankNamesIt) {
  const auto record =
      check_mpi([](const v1::Task& task) { return task.node() == "n2" ? with_wrong_sum(task) : healthy_mpi(task); });
  EXPECT_THAT(finding_lines(record), ElementsAre("FAIL allreduce.wrong_value n2 DRAIN"));
  EXPECT_THAT(record.findings(0).evidence(), HasSubstr("element 77"));
}

TEST(AllReduce, OnlyAWrongSumOutlivesARunThatGaveWay) {
  v1::Record slow = check_mpi(healthy_mpi, expect_busbw_of_two);
  EXPECT_FALSE(keep_only_wrong_values(slow));

  FakeFleet fleet(fake_nodes(4));
  answer_mpi(fleet,
             [](const v1::Task& task) { return task.node() == "n1" ? with_wrong_sum(task) : healthy_mpi(task); });
  expect_busbw_of_two(fleet.inputs());
  v1::Record wrong = fleet.check({"env.consistency", "mpi"});
  ASSERT_TRUE(keep_only_wrong_values(wrong));
  EXPECT_THAT(finding_lines(wrong), ElementsAre("FAIL allreduce.wrong_value n1 DRAIN"));

  const ScratchDirectory folder;
  History history(folder.path() / "runs.db", History::Access::kWrite);
  history.add(wrong);
  const v1::Standings standings = history.standings({}, wrong.inputs().started());
  for (const auto& node : standings.nodes())
    EXPECT_EQ(node.verdict(), node.node() == "n1" ? v1::NOT_READY : v1::INCONCLUSIVE) << node.node();
  EXPECT_EQ(standings.nodes_size(), 4);
}

TEST(AllReduce, AWrongSumOnAllRanksDrainsNobodyAndLeavesNobodyReady) {
  const auto record = check_mpi(with_wrong_sum);
  EXPECT_THAT(finding_lines(record), ElementsAre("FAIL allreduce.wrong_value - RETEST"));
  EXPECT_EQ(record.ready_hosts(), "");
}

TEST(AllReduce, ASlowOneIsMeasuredAgainBeforeItFails) {
  EXPECT_THAT(finding_lines(check_mpi(healthy_mpi, expect_busbw_of_two)), ElementsAre("FAIL allreduce.slow - RETEST"));
  const auto recovers = [](const v1::Task& task) { return succeeded(mpi_report(task, task.round() == 0 ? 1 : 0.75)); };
  EXPECT_THAT(finding_lines(check_mpi(recovers, expect_busbw_of_two)), IsEmpty());
}

TEST(AllReduce, APolicyRateThatFitsNoMeasurementIsNoted) {
  const auto record = check_mpi(healthy_mpi, [](v1::Inputs& inputs) {
    expect_busbw_of_two(inputs);
    inputs.mutable_policy()->mutable_rates(0)->set_measurement("bus_bw");
  });
  EXPECT_THAT(record.notes(), ElementsAre(HasSubstr("'bus_bw' was not used")));
}

TEST(AllReduce, APolicyRateForSomeNodesIsNoted) {
  const auto record = check_mpi(healthy_mpi, [](v1::Inputs& inputs) {
    expect_busbw_of_two(inputs);
    inputs.mutable_policy()->mutable_rates(0)->set_nodes("n1");
  });
  EXPECT_THAT(record.notes(), ElementsAre(HasSubstr("'busbw' was not used")));
  EXPECT_THAT(check_mpi(healthy_mpi, expect_busbw_of_two).notes(), IsEmpty());
}

TEST(AllReduce, GoesOnWithoutANodeLostInIt) {
  const auto record = check_mpi([](const v1::Task& task) {
    if (task.round() > 0) return healthy_mpi(task);
    return task.node() == "n1" ? failed(v1::Failure::AGENT_LOST, "gone")
                               : failed(v1::Failure::CRASHED, "reset by peer");
  });
  EXPECT_THAT(finding_lines(record), ElementsAre("ERROR agent.lost n1 RETEST"));
  EXPECT_EQ(status_of(record, "mpi.allreduce"), v1::PASS);
  EXPECT_EQ(record.ready_hosts(), "n[0,2-3]");
}

TEST(AllReduce, ARankThatCrashesTwiceFailsAndOnceWarns) {
  const auto crashes_until = [](unsigned round) {
    return check_mpi([=](const v1::Task& task) {
      if (task.round() >= round) return healthy_mpi(task);
      return task.node() == "n3" ? failed(v1::Failure::CRASHED, "signal 11") : failed(v1::Failure::PEER_FAILED, "n3");
    });
  };
  EXPECT_THAT(finding_lines(crashes_until(9)), ElementsAre("FAIL allreduce.failed n3 FIX"));
  EXPECT_THAT(finding_lines(crashes_until(1)), ElementsAre("WARN allreduce.unsteady - RETEST"));
}

TEST(AllReduce, AWaivedFaultDoesNotHideItsFailure) {
  FakeFleet fleet(fake_nodes(4, 1));
  fleet.inputs().set_expect_gpus(2);
  answer_mpi(fleet, [](const v1::Task&) { return failed(v1::Failure::CRASHED, "signal 11"); });
  v1::Record record = fleet.check({"gpu.inventory", "mpi"});
  const auto failure = testing::Contains(testing::StartsWith("FAIL allreduce.failed"));
  EXPECT_THAT(finding_lines(record), testing::Not(failure));
  auto& waiver = *record.mutable_inputs()->mutable_policy()->add_waivers();
  waiver.set_finding("gpu.missing");
  waiver.set_until("2999-01-01");
  judge(record);
  EXPECT_THAT(finding_lines(record), failure);
  EXPECT_EQ(record.verdict(), v1::NOT_READY);
}

TEST(AllReduce, AnotherNodesFaultDoesNotMakeACrashingRankReady) {
  auto nodes = fake_nodes(4, 2);
  nodes[0] = fake_node(0, 1);
  FakeFleet fleet(nodes);
  fleet.inputs().set_expect_gpus(2);
  answer_mpi(fleet, [](const v1::Task& task) {
    return task.node() == "n3" ? failed(v1::Failure::CRASHED, "signal 11") : failed(v1::Failure::PEER_FAILED, "n3");
  });
  const v1::Record record = fleet.check({"gpu.inventory", "mpi"});
  EXPECT_THAT(finding_lines(record), ElementsAre("FAIL gpu.missing n0 DRAIN"));
  EXPECT_EQ(record.ready_hosts(), "");
}

TEST(AllReduce, AHangIsAnErrorThatBlamesNobody) {
  const auto record = check_mpi([](const v1::Task& /*task*/) { return failed(v1::Failure::DEADLINE, "no result"); });
  EXPECT_THAT(finding_lines(record), ElementsAre("ERROR allreduce.failed - RETEST"));
  EXPECT_EQ(record.verdict(), v1::INCONCLUSIVE);
}

TEST(AllReduce, ASoakShowsAFadeAndIgnoresOneSlowWindow) {
  const auto soak_with = [](double (*seconds_in)(unsigned window)) {
    return check_mpi(
        [=](const v1::Task& task) { return succeeded(mpi_report(task, seconds_in(task.soak_window())), 10); },
        [](v1::Inputs& inputs) {
          inputs.set_level(v1::SOAK);
          inputs.set_soak_s(120);
        });
  };
  const auto fading = soak_with([](unsigned window) { return window > 6 ? 1.5 : 1.0; });
  EXPECT_THAT(finding_lines(fading), ElementsAre("FAIL allreduce.fades - RETEST"));
  EXPECT_EQ(measurement_of(fading, "mpi.allreduce", "soak_busbw").series_size(), 12);
  EXPECT_THAT(finding_lines(soak_with([](unsigned window) { return window == 12 ? 2.0 : 1.0; })), IsEmpty());
}

TEST(ExactSums, AddUpExactlyInAnyOrder) {
  std::mt19937 random(5);
  for (const uint32_t ranks : {2U, 3U, 8U, 1000U, 4097U, 65536U}) {
    const ExactSums sums(random(), ranks);
    std::vector<uint32_t> order(ranks);
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), random);
    for (size_t index = 0; index < 10; ++index) {
      float total = 0;
      for (const uint32_t rank : order) total += sums.input(index, rank);
      ASSERT_EQ(total, sums.sum(index)) << ranks;
      ASSERT_GE(sums.input(index, order[0]), 1) << "a missing rank must show";
    }
  }
}

}  // namespace
}  // namespace muster
