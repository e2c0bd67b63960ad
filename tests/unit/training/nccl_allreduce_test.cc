#include <gtest/gtest.h>

#include <map>
#include <string>

#include "coordinator/checks/run_view.h"
#include "tests/unit/training/nccl_answers.h"

namespace muster {
namespace {

using Settings = std::map<std::string, std::string>;

Settings last_task_settings(const v1::Record& record) {
  Settings settings;
  for (const auto& each : record.evidence().trials().rbegin()->task().env()) settings[each.name()] = each.value();
  return settings;
}

void add_job_variable(FakeFleet& fleet, const std::string& name, const std::string& value) {
  auto& variable = *fleet.inputs().add_env();
  variable.set_name(name);
  variable.set_value(value);
}

TEST(NcclAllReduce, HasARankForEachGpuAndReportsBusBandwidth) {
  FakeFleet fleet(fake_nodes(2, 4));
  answer_nccl_healthily(fleet);
  const auto record = fleet.check({"nccl.allreduce"});
  EXPECT_EQ(record.verdict(), v1::READY);
  EXPECT_EQ(measurement_of(record, "nccl.allreduce", "ranks").value(), 8);
  EXPECT_DOUBLE_EQ(measurement_of(record, "nccl.allreduce", "busbw_bf16").value(), 350);
  EXPECT_THAT(last_task_settings(record), IsEmpty()) << "so that the GPU's worker is used again";
}

TEST(NcclAllReduce, IsSkippedWithoutAWorkerForOneRankOrNone) {
  for (const unsigned gpus : {0, 1}) {
    const auto record = FakeFleet(fake_nodes(1, gpus)).check({"nccl.allreduce"});
    EXPECT_EQ(status_of(record, "nccl.allreduce"), v1::SKIPPED);
    EXPECT_THAT(RunView(record).trials("nccl.allreduce"), IsEmpty());
  }
}

TEST(NcclAllReduce, PassesOnOnlyTheJobsNcclVariables) {
  FakeFleet fleet(fake_nodes(2, 1));
  add_job_variable(fleet, "NCCL_IB_HCA", "mlx5_1");
  add_job_variable(fleet, "CUDA_VISIBLE_DEVICES", "0");
  answer_nccl_healthily(fleet);
  EXPECT_EQ(last_task_settings(fleet.check({"nccl.allreduce"})), (Settings{{"NCCL_IB_HCA", "mlx5_1"}}));
}

TEST(NcclAllReduce, ANetworkThatOnlyTheJobsPluginBringsIsNotAskedFor) {
  const auto settings_under = [](const std::string& network, bool plugin) {
    FakeFleet fleet(fake_nodes(2, 1));
    answer_nccl_healthily(fleet);
    add_job_variable(fleet, "NCCL_NET", network);
    if (plugin) fleet.inputs().mutable_job()->add_env()->set_name("NCCL_NET_PLUGIN");
    return last_task_settings(fleet.check({"nccl.allreduce"}));
  };
  EXPECT_THAT(settings_under("gIB", true), IsEmpty());
  EXPECT_EQ(settings_under("gIB", false), (Settings{{"NCCL_NET", "gIB"}}));
  EXPECT_EQ(settings_under("Socket", true), (Settings{{"NCCL_NET", "Socket"}}));
}

TEST(NcclAllReduce, AgentsThatShareAGpuPoseAsHostsAndUseLoopbackOnlyOnOneStack) {
  auto nodes = agents_sharing_a_gpu(2);
  FakeFleet together(nodes);
  answer_nccl_healthily(together);
  EXPECT_EQ(last_task_settings(together.check({"nccl.allreduce"})),
            (Settings{{"NCCL_HOSTID", "n1"}, {"NCCL_IB_DISABLE", "1"}, {"NCCL_SOCKET_IFNAME", "lo"}}));

  nodes[1].mutable_fingerprint()->mutable_os()->set_network_namespace("net:[2]");
  FakeFleet apart(nodes);
  answer_nccl_healthily(apart);
  EXPECT_EQ(last_task_settings(apart.check({"nccl.allreduce"})), (Settings{{"NCCL_HOSTID", "n1"}}));
}

TEST(NcclAllReduce, AWrongElementOnOneRankDrainsItsNode) {
  FakeFleet fleet(fake_nodes(3, 2));
  fleet.answer<v1::NcclAllReduceTask>([](const auto& spec, const v1::Task& task) {
    auto report = nccl_report(spec, task);
    if (task.group().rank() == 3) report.mutable_samples(2)->set_wrong_elements(1);
    return succeeded(report);
  });
  EXPECT_THAT(finding_lines(fleet.check({"nccl.allreduce"})), ElementsAre("FAIL allreduce.wrong_value n1 DRAIN"));
}

TEST(NcclAllReduce, GoesOnWithoutALostNode) {
  FakeFleet fleet(fake_nodes(3, 1));
  fleet.answer<v1::NcclAllReduceTask>([](const auto& spec, const v1::Task& task) {
    if (task.group().size() == 2) return succeeded(nccl_report(spec, task));
    return failed(task.node() == "n1" ? v1::Failure::AGENT_LOST : v1::Failure::PEER_FAILED, "gone");
  });
  EXPECT_EQ(measurement_of(fleet.check({"nccl.allreduce"}), "nccl.allreduce", "ranks").value(), 2);
}

TEST(NcclAllReduce, SoaksInALaneOfItsOwn) {
  FakeFleet fleet(fake_nodes(2, 1));
  fleet.inputs().set_level(v1::SOAK);
  fleet.inputs().set_soak_s(120);
  fleet.inputs().set_timeout_s(1000);
  fleet.answer<v1::NcclAllReduceTask>([](const auto& spec, const v1::Task& task) {
    EXPECT_EQ(task.lane().empty(), task.soak_window() == 0);
    return succeeded(nccl_report(spec, task), 3e-3 * spec.plan().measure_ms());
  });
  EXPECT_GT(measurement_of(fleet.check({"nccl.allreduce"}), "nccl.allreduce", "soak_busbw").series_size(), 1);
}

}  // namespace
}  // namespace muster
