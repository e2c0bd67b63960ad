#include "coordinator/judge/judge.h"

#include <gmock/gmock.h>

#include <algorithm>

#include "common/scratch_directory.h"
#include "coordinator/gate/ruling.h"
#include "coordinator/history/history.h"
#include "coordinator/judge/blame.h"
#include "coordinator/report/text_report.h"
#include "coordinator/store/record_file.h"
#include "tests/support/file_tree.h"
#include "tests/support/records.h"
#include "tests/support/refusal.h"
#include "tests/unit/verdicts/mpi_fleet.h"

namespace muster {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

v1::Record check_env_and_mpi(std::vector<v1::Node> nodes) {
  FakeFleet fleet(std::move(nodes));
  answer_mpi(fleet, healthy_mpi);
  return fleet.check({"env.consistency", "mpi"});
}

// Four nodes, of which n2 has another kernel.
v1::Record record_with_odd_kernel() {
  auto nodes = fake_nodes(4);
  nodes[2].mutable_fingerprint()->mutable_os()->set_kernel("5.15.0");
  return check_env_and_mpi(nodes);
}

v1::Record judged_with_waiver(const std::string& nodes, const std::string& until) {
  v1::Record record = record_with_odd_kernel();
  auto& waiver = *record.mutable_inputs()->mutable_policy()->add_waivers();
  waiver.set_finding("env.differs");
  waiver.set_nodes(nodes);
  waiver.set_until(until);
  judge(record);
  return record;
}

TEST(Consistency, NamesTheOddNodeAndBothValues) {
  const auto record = record_with_odd_kernel();
  EXPECT_THAT(finding_lines(record), ElementsAre("WARN env.differs n2 FIX"));
  EXPECT_EQ(record.findings(0).evidence(), "5.15.0 here, and 6.8.0 on n[0-1,3]");
  EXPECT_EQ(record.verdict(), v1::READY);
}

TEST(Consistency, SeesAMissingMemoryModuleButNotFirmwaresShare) {
  auto nodes = fake_nodes(4);
  nodes[0].mutable_fingerprint()->mutable_memory()->set_total_mib((1 << 20) - 300);
  EXPECT_THAT(finding_lines(check_env_and_mpi(nodes)), IsEmpty());
  nodes[1].mutable_fingerprint()->mutable_memory()->set_total_mib((1 << 20) - 32768);
  EXPECT_THAT(finding_lines(check_env_and_mpi(nodes)), ElementsAre("WARN env.differs n1 FIX"));
}

TEST(Verdict, FailOnWarnTurnsOnlyTheBlamedNode) {
  v1::Record record = record_with_odd_kernel();
  record.mutable_inputs()->set_fail_on_warn(true);
  judge(record);
  EXPECT_EQ(record.verdict(), v1::NOT_READY);
  EXPECT_EQ(record.ready_hosts(), "n[0-1,3]");
}

TEST(Verdict, AnAbsentAgentIsAnErrorUnlessSkippedAsBusy) {
  auto nodes = fake_nodes(3);
  nodes[1].mutable_absence()->set_kind(v1::Absence::BUSY);
  v1::Record record = check_env_and_mpi(nodes);
  EXPECT_THAT(finding_lines(record), ElementsAre("ERROR agent.busy n1 RETEST"));
  EXPECT_EQ(exit_code_for(record.verdict()), 3);
  record.mutable_inputs()->set_skip_busy(true);
  judge(record);
  EXPECT_EQ(record.verdict(), v1::READY);
  EXPECT_EQ(record.nodes(1).verdict(), v1::INCONCLUSIVE);
  EXPECT_THAT(text_report(record, {}), HasSubstr("not tested: n1"));
}

TEST(Verdict, AnUnfinishedRunIsNeverReady) {
  v1::Record record = check_env_and_mpi(fake_nodes(2));
  record.mutable_evidence()->set_complete(false);
  judge(record);
  EXPECT_THAT(finding_lines(record), ElementsAre("ERROR muster.unfinished - RETEST"));
  EXPECT_EQ(record.ready_hosts(), "");
}

TEST(Verdict, ARunOutOfTimeIsInconclusive) {
  FakeFleet fleet(fake_nodes(2));
  fleet.inputs().set_timeout_s(5);
  answer_mpi(fleet, [](const v1::Task& task) { return succeeded(mpi_report(task), 60); });
  const auto record = fleet.check({"mpi"});
  EXPECT_EQ(record.verdict(), v1::INCONCLUSIVE);
  EXPECT_EQ(record.evidence().seconds(), 5);
}

TEST(Waivers, HoldThroughTheirLastDayAndOnTheirNodes) {
  EXPECT_THAT(finding_lines(judged_with_waiver("n[2-3]", "2026-06-15")), IsEmpty());
  EXPECT_THAT(finding_lines(judged_with_waiver("n3", "2026-06-15")), Not(IsEmpty()));
  const auto expired = judged_with_waiver("n2", "2026-06-14");
  EXPECT_THAT(finding_lines(expired), Not(IsEmpty()));
  EXPECT_THAT(expired.notes(), testing::Contains(HasSubstr("expired")));
}

TEST(Record, IsJudgedTheSameAfterBeingSaved) {
  const v1::Record record = record_with_odd_kernel();
  v1::Record again = read_record(FileTree().write("run.json", to_json(record)));
  again.set_verdict(v1::NOT_READY);
  again.clear_findings();
  judge(again);
  EXPECT_EQ(to_json(again), to_json(record));
}

TEST(Record, IsRefusedByNameWhenItIsNotWhole) {
  const std::string json = to_json(record_with_odd_kernel());
  const auto refusal = [](const std::string& text) {
    return refusal_of([&] { read_record(FileTree().write("run.json", text)); });
  };
  for (size_t length = 0; length < json.size() - 2; length += 397)
    ASSERT_THAT(refusal(json.substr(0, length)), HasSubstr("run.json"));
  EXPECT_THAT(refusal("{}"), HasSubstr("format_version"));
  EXPECT_THAT(refusal(R"({"format_version": 99})"), HasSubstr("upgrade"));
}

TEST(TextReport, IsAsLongForAThousandHealthyNodesAsForFour) {
  const auto lines = [](unsigned size) {
    const std::string text = text_report(check_env_and_mpi(fake_nodes(size)), {.width = 80});
    return std::count(text.begin(), text.end(), '\n');
  };
  EXPECT_EQ(lines(1000), lines(4));
}

TEST(TextReport, SumsUpSkippedChecksByFamily) {
  v1::Record record;
  for (const auto& [check, reason] : std::vector<std::pair<std::string, std::string>>{{"gpu.a", "no GPU"},
                                                                                      {"gpu.b", "no GPU"},
                                                                                      {"net.a", ""},
                                                                                      {"net.b", "no port"},
                                                                                      {"net.c", "no port"},
                                                                                      {"net.d", "one node"},
                                                                                      {"env.a", ""},
                                                                                      {"env.b", "one node"},
                                                                                      {"env.a", "not on this node"}}) {
    auto& result = *record.add_results();
    result.set_check(check);
    result.set_status(reason.empty() ? v1::PASS : v1::SKIPPED);
    result.set_note(reason);
  }
  EXPECT_THAT(text_report(record, {}),
              HasSubstr("Skipped: env.b (one node); gpu (no GPU); 3 net checks (no port, ...)\n"));
}

TEST(TextReport, FoldsEqualFindings) {
  auto nodes = fake_nodes(12);
  for (unsigned node = 3; node <= 9; ++node) nodes[node].mutable_absence()->set_kind(v1::Absence::SILENT);
  const std::string text = text_report(check_env_and_mpi(nodes), {});
  EXPECT_THAT(text, testing::StartsWith("INCONCLUSIVE  7 of 12 nodes"));
  EXPECT_THAT(text, HasSubstr("ERROR n[3-9]: the agent does not answer [agent.silent]\n"));
  EXPECT_THAT(text, testing::EndsWith("Ready hosts: n[0-2,10-11]\n"));
}

TEST(StoredVerdict, ExpiresWhenAGpuOrItsDriverStopsAnswering) {
  const ScratchDirectory folder;
  History history(folder.path() / "runs.db", History::Access::kWrite);
  auto nodes = fake_nodes(4, 2);
  history.add(check_env_and_mpi(nodes));
  auto& lost = *nodes[1].mutable_fingerprint()->mutable_gpus(1);
  lost.Clear();
  lost.set_index(1);
  lost.set_error("GPU is lost");
  nodes[2].mutable_fingerprint()->clear_gpus();
  nodes[2].mutable_fingerprint()->clear_driver();
  EXPECT_THAT(history.changed_nodes(check_env_and_mpi(nodes)), ElementsAre("n1", "n2"));

  FakeFleet cut_short(fake_nodes(4, 2));
  cut_short.answer<v1::ListGpusTask>(
      [](const v1::ListGpusTask& /*spec*/, const v1::Task& /*task*/) { return failed(v1::Failure::DEADLINE, "late"); });
  EXPECT_THAT(history.changed_nodes(cut_short.check({"env.consistency"})), IsEmpty());
}

TEST(Blame, ASlowGpuExplainsOnlyItsOwnNodesStraggler) {
  std::vector<CheckAssessment> assessments(1);
  auto& result = assessments[0].assessment.add({"n0", "n1"});
  result.find({.id = "gpu.slow", .nodes = {"n0"}});
  for (const char* node : {"n0", "n1"}) {
    result.find({.id = "amp.straggler",
                 .severity = v1::WARN,
                 .nodes = {node},
                 .explained_by = {"gpu.slow"},
                 .cause_is_on_own_node = true});
  }
  v1::Record record;
  assign_blame(assessments, record);
  EXPECT_THAT(finding_lines(record), ElementsAre("FAIL gpu.slow n0 FIX", "WARN amp.straggler n1 FIX"));
}

TEST(Deadline, ALargeRunLeavesTimeToJudgeAndWrite) {
  const auto seconds_of_hang = [](unsigned nodes) {
    FakeFleet fleet(fake_nodes(nodes, 8));
    fleet.inputs().set_timeout_s(20);
    fleet.answer<v1::MpiAllReduceTask>(
        [](const v1::MpiAllReduceTask& /*spec*/, const v1::Task& task) { return succeeded(mpi_report(task), 1000); });
    const v1::Record record = fleet.check({"mpi"});
    EXPECT_THAT(ruling_of(record).unchecked, IsEmpty()) << "the gate blames nodes for its deadline";
    return record.evidence().seconds();
  };
  EXPECT_DOUBLE_EQ(seconds_of_hang(4), 20);
  EXPECT_DOUBLE_EQ(seconds_of_hang(250), 19);
}

}  // namespace
}  // namespace muster
