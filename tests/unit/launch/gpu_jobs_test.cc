// What real Paddle cannot show without GPUs.
#include "tests/unit/launch/launch_fleet.h"

namespace muster {
namespace {

TEST(LaunchOnGpus, TheCommunicatorHasExactlyTheJobsRanksInOrder) {
  LaunchFleet lab(fake_nodes(2, 8));
  Words ranks(4);
  lab.fleet.answer<v1::NcclAllReduceTask>([&](const v1::NcclAllReduceTask& spec, const v1::Task& task) {
    ranks.at(task.group().rank()) = task.node() + " " + task.gpus(0).back() + " " + task.env(0).value();
    return succeeded(nccl_report(spec, task));
  });
  const auto record =
      lab.check("--ips 10.0.0.2,10.0.0.1 --gpus 6,4", {{"CUDA_VISIBLE_DEVICES", "4,5,6"}, {"NCCL_IB_DISABLE", "1"}});
  EXPECT_EQ(record.verdict(), v1::READY);
  EXPECT_THAT(ranks, ElementsAre("n1 6 1", "n1 4 1", "n0 6 1", "n0 4 1"));
  EXPECT_THAT(
      table_rows(record, "launch.plan"),
      ElementsAre("0 4 n1 0 2 6 nccl 10.0.0.2:6070 10.0.0.2:6070", "1 4 n1 1 0 4 nccl 10.0.0.2:6071 10.0.0.2:6070",
                  "2 4 n0 0 2 6 nccl 10.0.0.1:6070 10.0.0.2:6070", "3 4 n0 1 0 4 nccl 10.0.0.1:6071 10.0.0.2:6070"));
}

TEST(LaunchOnGpus, ACommunicatorThatFailsTwiceFailsTheJob) {
  LaunchFleet lab(fake_nodes(3, 1));
  lab.fleet.answer<v1::NcclAllReduceTask>([](const auto&, const v1::Task&) {
    return failed(v1::Failure::CALL_FAILED, "unhandled system error", "ncclCommInitRank", 2);
  });
  EXPECT_THAT(finding_lines(lab.check(kThreeByMaster)), ElementsAre("FAIL allreduce.failed - FIX"));
}

TEST(LaunchOnGpus, ABusyGpuMattersOnlyIfItIsTheJobs) {
  auto nodes = fake_nodes(3, 2);
  auto& process = *nodes[1].mutable_fingerprint()->mutable_gpus(1)->add_compute_processes();
  process.set_pid(7);
  process.set_name("python");
  LaunchFleet lab(nodes);
  EXPECT_EQ(status_of(lab.check(kThreeByMaster), "launch.communicator"), v1::ERROR);
  EXPECT_EQ(status_of(lab.check(kThreeByMaster, {{"PADDLE_DEVICES", "0"}}), "launch.communicator"), v1::PASS);
}

TEST(LaunchOnGpus, PositionsAreCorrectedToLabels) {
  LaunchFleet lab(fake_nodes(1, 8));
  const auto record = lab.check("--gpus 1,2", {{"CUDA_VISIBLE_DEVICES", "4,5,6,7"}});
  EXPECT_THAT(finding_lines(record), ElementsAre("FAIL launch.devices - FIX"));
  EXPECT_THAT(table_rows(record, "launch.rehearsal"), ElementsAre(testing::EndsWith("--devices 5,6 train.py")));
}

TEST(LaunchOnGpus, DevicesThatAreMissingOrRepeatedFail) {
  auto nodes = fake_nodes(3, 2);
  nodes[2] = fake_node(2, 1);
  LaunchFleet lab(nodes);
  EXPECT_THAT(finding_lines(lab.check(kThreeByMaster)), IsEmpty());
  EXPECT_THAT(finding_lines(lab.check(kThreeByList)), ElementsAre("FAIL launch.unequal_workers n2 FIX"));
  for (const char* name : {"PADDLE_DEVICES", "CUDA_VISIBLE_DEVICES"})
    EXPECT_THAT(finding_lines(lab.check(kThreeByMaster, {{name, "0,1"}})), ElementsAre("FAIL launch.devices n2 FIX"));
  EXPECT_THAT(finding_lines(lab.check(kThreeByMaster, {{"PADDLE_DEVICES", "0,0"}})),
              ElementsAre("FAIL launch.devices - FIX"));
}

TEST(LaunchOnGpus, TwoLaunchersOnOneMachineNeedGpusOfTheirOwn) {
  auto nodes = fake_nodes(2, 2);
  *nodes[1].mutable_fingerprint()->mutable_gpus() = nodes[0].fingerprint().gpus();
  for (auto& node : nodes) node.mutable_fingerprint()->mutable_os()->set_boot_id("one");
  LaunchFleet lab(nodes);
  lab.change_survey = [](unsigned, v1::LaunchSurvey& survey) { survey.set_hostname("n0"); };
  const std::string flags = "--master 10.0.0.1:8090 --nnodes 2";
  EXPECT_THAT(finding_lines(lab.check(flags)), testing::Contains("FAIL launch.devices n1 FIX"));
  lab.fleet.inputs().clear_launches();
  (*lab.fleet.inputs().add_launches() = launch_with(flags + " --gpus 0")).set_node("n0");
  (*lab.fleet.inputs().add_launches() = launch_with(flags + " --gpus 1")).set_node("n1");
  EXPECT_EQ(lab.fleet.check({"launch.plan"}).verdict(), v1::READY);
}

TEST(LaunchOnGpus, ANodeWithoutGpusWouldUseAnotherBackend) {
  auto nodes = fake_nodes(3, 2);
  nodes[1] = fake_node(1);
  EXPECT_THAT(finding_lines(LaunchFleet(nodes).check(kThreeByMaster)), ElementsAre("FAIL launch.backend n1 FIX"));
}

TEST(LaunchOnGpus, NcclPassesOverDockerAndNotOverOtherBridges) {
  LaunchFleet lab(fake_nodes(3, 1));
  lab.change_survey = [](unsigned, v1::LaunchSurvey& survey) { add_held_address(survey, "docker0", "172.17.0.1"); };
  EXPECT_THAT(finding_lines(lab.check(kThreeByMaster)), IsEmpty());
  lab.change_survey = [](unsigned, v1::LaunchSurvey& survey) { add_held_address(survey, "br-1a", "172.18.0.1"); };
  const auto record = lab.check(kThreeByMaster);
  EXPECT_THAT(finding_lines(record), ElementsAre("FAIL launch.interface - FIX"));
  EXPECT_THAT(table_rows(record, "launch.rehearsal"), ElementsAre(HasSubstr("NCCL_SOCKET_IFNAME=eth0 python")));
}

TEST(LaunchOnGpus, AnInterfaceThatOneNodeLacksBlamesIt) {
  LaunchFleet lab(fake_nodes(3, 1));
  lab.change_survey = [](unsigned node, v1::LaunchSurvey& survey) {
    add_held_address(survey, node == 1 ? "enp6s0" : "enp4s0", "10.1.0." + std::to_string(node + 1));
  };
  EXPECT_THAT(finding_lines(lab.check(kThreeByMaster, {{"NCCL_SOCKET_IFNAME", "enp4s0"}})),
              ElementsAre("FAIL launch.interface n1 FIX"));
  for (const char* list : {"enp4s0,enp6s0", "enp", "^lo,eth", "=eth0"})
    EXPECT_THAT(finding_lines(lab.check(kThreeByMaster, {{"NCCL_SOCKET_IFNAME", list}})), IsEmpty()) << list;
}

TEST(LaunchOnGpus, LoopbackNamesHarmOnlyRankZero) {
  LaunchFleet lab(fake_nodes(3, 1));
  lab.change_survey = [](unsigned node, v1::LaunchSurvey& survey) {
    if (node > 0) survey.set_own_address("127.0.1.1");
  };
  EXPECT_THAT(finding_lines(lab.check(kThreeByMaster)), IsEmpty());
  EXPECT_THAT(finding_lines(lab.check("--master etcd://10.0.0.9:2379 --nnodes 3")),
              ElementsAre("FAIL launch.own_address n1 FIX", "FAIL launch.own_address n2 FIX"));
}

TEST(LaunchOnGpus, OneHostIdForAllMachinesFails) {
  EXPECT_THAT(finding_lines(LaunchFleet(fake_nodes(3, 1)).check(kThreeByMaster, {{"NCCL_HOSTID", "a"}})),
              ElementsAre("FAIL launch.same_name - FIX"));
}

}  // namespace
}  // namespace muster
