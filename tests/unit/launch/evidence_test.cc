// States that a lab of namespaces cannot be put into.
#include "coordinator/checks/launch/rehearsed.h"
#include "tests/unit/launch/launch_fleet.h"

namespace muster {
namespace {

TEST(LaunchEvidence, AnAbsentMasterIsNoFaultOfTheLine) {
  auto nodes = fake_nodes(3);
  nodes[0].clear_fingerprint();
  nodes[0].mutable_absence()->set_kind(v1::Absence::UNREACHABLE);
  const auto record = LaunchFleet(nodes).check(kThreeByMaster);
  EXPECT_EQ(status_of(record, "launch.plan"), v1::ERROR);
  EXPECT_THAT(finding_lines(record), testing::Each(testing::Not(HasSubstr("launch."))));
}

TEST(LaunchEvidence, ARehearsalThatDiesPassesNothing) {
  LaunchFleet lab(fake_nodes(3));
  lab.fleet.answer<v1::LaunchRehearsalTask>(
      [](const auto&, const v1::Task&) { return failed(v1::Failure::CRASHED, "died"); });
  const auto record = lab.check("--master n0:8090 --nnodes 3");
  EXPECT_EQ(status_of(record, "launch.rehearsal"), v1::ERROR);
  EXPECT_THAT(table_rows(record, "launch.rehearsal"), IsEmpty());
}

TEST(LaunchEvidence, TheOddClockIsNamedEvenWhenItIsTheReference) {
  for (const double offset : {0.2, 900.0}) {
    LaunchFleet lab(fake_nodes(3));
    lab.fleet.answer<v1::LaunchRehearsalTask>([&](const v1::LaunchRehearsalTask& spec, const v1::Task& task) {
      v1::LaunchRehearsal rehearsal;
      rehearsal.set_calls(1);
      rehearsal.set_clock_ahead_s(task.node() == spec.clock_node() ? 0 : offset);
      return succeeded(rehearsal);
    });
    EXPECT_EQ(finding_lines(lab.check(kThreeByMaster)), offset > 1 ? Words{"WARN launch.clock_skew n0 FIX"} : Words());
  }
}

TEST(LaunchEvidence, WhatOnlyADaemonCannotSeeOrWriteIsAWarning) {
  LaunchFleet lab(fake_nodes(3));
  lab.change_survey = [](unsigned, v1::LaunchSurvey& survey) {
    survey.mutable_paths(0)->set_found("/");
    survey.mutable_paths(1)->set_unwritable("permission denied");
  };
  EXPECT_THAT(finding_lines(lab.check(kThreeByMaster)),
              ElementsAre("WARN launch.missing_file - FIX", "WARN launch.log_folder - FIX"));
  lab.fleet.inputs().set_within_job(true);
  EXPECT_THAT(finding_lines(lab.check(kThreeByMaster)),
              ElementsAre("FAIL launch.missing_file - FIX", "FAIL launch.log_folder - FIX"));
}

TEST(LaunchEvidence, AnInterpreterMayBeMissingOnOneNode) {
  LaunchFleet lab(fake_nodes(3));
  lab.change_survey = [](unsigned node, v1::LaunchSurvey& survey) {
    if (node == 2) survey.mutable_paths(2)->set_found("/job");
  };
  *lab.fleet.inputs().add_launches() =
      make_launch({std::string("venv/bin/python -m paddle.distributed.launch ") + kThreeByList + " a.py"}, {}, "/job");
  const auto record = lab.fleet.check({"launch.plan"});
  EXPECT_THAT(finding_lines(record), ElementsAre("FAIL launch.missing_file n2 FIX"));
  EXPECT_THAT(record.findings(0).evidence(), HasSubstr("/job/venv/bin/python"));
}

TEST(LaunchEvidence, AnEphemeralPortIsSafeOnceReserved) {
  LaunchFleet lab(fake_nodes(3));
  for (const std::string reserved : {"22", "22,8000-8100"}) {
    lab.change_survey = [&](unsigned, v1::LaunchSurvey& survey) {
      survey.set_lowest_ephemeral_port(1024);
      survey.set_highest_ephemeral_port(65000);
      survey.set_reserved_ports(reserved);
    };
    EXPECT_EQ(finding_lines(lab.check(kThreeByMaster)),
              reserved == "22" ? Words{"WARN launch.ephemeral_port n0 FIX"} : Words());
  }
}

TEST(LaunchEvidence, OtherModesAreNeverCalledReady) {
  LaunchFleet lab(fake_nodes(1, 2));
  for (const char* flags : {"--server_num 2 --trainer_num 2", "--selected_gpus=0,1", "--nproc_per_node 2000000000"})
    EXPECT_EQ(lab.check(flags).verdict(), v1::INCONCLUSIVE) << flags;
}

TEST(LaunchEvidence, AFirewallIsNotBlamedOnTheSampleThatCalledIt) {
  LaunchFleet lab(fake_nodes(48));
  lab.fleet.answer<v1::LaunchRehearsalTask>([](const v1::LaunchRehearsalTask& spec, const v1::Task& task) {
    v1::LaunchRehearsal rehearsal;
    rehearsal.set_calls(spec.calls_size());
    if (task.group().rank() < 9 || task.group().rank() >= 40) return succeeded(rehearsal);
    auto& call = *rehearsal.add_failed_calls();
    call.set_service(kStoreService);
    call.set_peer("n40");
    call.set_address(fake_node(40).reached_at());
    call.set_error("timed out");
    return succeeded(rehearsal);
  });
  EXPECT_THAT(finding_lines(lab.check("--master etcd://10.0.0.200:2379 --nnodes 48")),
              testing::ElementsAre("FAIL launch.blocked n40 FIX"));
}

TEST(LaunchEvidence, ALargeJobIsPredictedWhole) {
  LaunchFleet lab(fake_nodes(256, 8));
  lab.fleet.skip_admission();
  const auto record = lab.check("--master 10.0.0.1:8090 --nnodes 256 --sort_ip 1");
  EXPECT_EQ(record.verdict(), v1::READY);
  EXPECT_EQ(table_rows(record, "launch.plan").back(), "2047 2048 n255 7 7 7 nccl 10.0.1.6:* 10.0.0.1:*");
}

}  // namespace
}  // namespace muster
