#include "coordinator/checks/rdma/job_ports.h"
#include "tests/unit/rdma/machines_run.h"

namespace muster {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

using RdmaPorts = MachinesRun;

TEST_F(RdmaPorts, EveryCheckIsSkippedWithNoDevice) {
  build(2, 0);
  for (const auto* check :
       {"net.rdma_ports", "net.rdma_rates", "net.rdma_settings", "net.rdma_counters", "net.ethernet_counters",
        "net.locked_memory", "net.gpu_direct", "net.verbs", "net.verbs_loopback", "nccl.rails"}) {
    EXPECT_THAT(run(check), IsEmpty()) << check;
    EXPECT_TRUE(all_results_are(v1::SKIPPED)) << check;
  }
}

TEST_F(RdmaPorts, ASparePortThatIsDownEverywhereIsHealthy) {
  build(3, 2);
  for (const auto& machine : machines_) {
    machine.add_adapter("mlx5_9", {"pci0000:90", "0000:90:01.0", "0000:91:00.0"});
    machine.take_down("mlx5_9");
  }
  for (const auto* check : {"net.rdma_ports", "net.rdma_rates", "net.rdma_settings", "net.rdma_counters"}) {
    EXPECT_THAT(run(check), IsEmpty()) << check;
    EXPECT_TRUE(all_results_are(v1::PASS)) << check;
  }
}

TEST_F(RdmaPorts, APortThatIsActiveOnThePeersMustBe) {
  build(3, 2);
  machines_[1].take_down("mlx5_1");
  EXPECT_THAT(run("net.rdma_ports"), ElementsAre("net.rdma_port_down FAIL DRAIN n1 mlx5_1:1"));
  EXPECT_EQ(finding().pci_address(), "0000:24:00.0");

  set_variable("NCCL_IB_HCA", "^mlx5_1");
  EXPECT_THAT(run("net.rdma_ports"), ElementsAre("net.rdma_port_down WARN NONE n1 mlx5_1:1"));
}

TEST_F(RdmaPorts, AStoragePortThatIsDownOnlyWarns) {
  build(3, 1);
  for (const auto& machine : machines_) machine.add_adapter("mlx5_9", {"pci0000:90", "0000:90:01.0", "0000:91:00.0"});
  machines_[2].take_down("mlx5_9");
  EXPECT_THAT(run("net.rdma_ports"), ElementsAre("net.rdma_port_down WARN NONE n2 mlx5_9:1"));
}

TEST_F(RdmaPorts, APortThatWaitsForASubnetManagerDrainsNothing) {
  build(3, 2);
  machines_[0].write_port("mlx5_0", "state", "2: INIT");
  EXPECT_THAT(run("net.rdma_ports"), ElementsAre("net.rdma_port_down FAIL FIX n0 mlx5_0:1"));
  EXPECT_THAT(finding().fix(), HasSubstr("subnet manager"));
}

TEST_F(RdmaPorts, AFabricWithNoSubnetManagerIsNotHiddenByAManagementPort) {
  build(2, 1);
  for (const auto& machine : machines_) {
    machine.add_adapter("mlx5_9", {"pci0000:90", "0000:90:01.0", "0000:91:00.0"});
    machine.make_roce("mlx5_9", "eth9", 1500);
    machine.write_port("mlx5_9", "rate", "25 Gb/sec (1X EDR)");
  }
  EXPECT_THAT(run("net.rdma_ports"), IsEmpty());

  for (const auto& machine : machines_) machine.write_port("mlx5_0", "state", "2: INIT");
  EXPECT_THAT(run("net.rdma_ports"),
              ElementsAre("net.rdma_port_down FAIL FIX n0 mlx5_0:1", "net.rdma_port_down FAIL FIX n1 mlx5_0:1"));
  machines_.pop_back();
  EXPECT_THAT(run("net.rdma_ports"), ElementsAre("net.rdma_port_down WARN FIX n0 mlx5_0:1"));
  set_variable("NCCL_IB_HCA", "mlx5_9");
  EXPECT_THAT(run("net.rdma_ports"), IsEmpty());
}

TEST_F(RdmaPorts, AMuchSlowerModelBesideAGpuIsASideNetwork) {
  build(3, 1);
  for (const auto& machine : machines_) {
    machine.add_adapter("mlx5_9", {"pci0000:90", "0000:90:01.0", "0000:91:00.0"});
    machine.write("sys/class/infiniband/mlx5_0/board_id", "MT_0000000010");
    machine.write_port("mlx5_0", "rate", "100 Gb/sec (4X EDR)");
  }
  machines_[1].take_down("mlx5_9");
  machines_[2].take_down("mlx5_0");
  EXPECT_THAT(run("net.rdma_ports"), testing::IsSupersetOf({"net.rdma_port_down FAIL DRAIN n1 mlx5_9:1",
                                                            "net.rdma_port_down WARN NONE n2 mlx5_0:1"}));
}

TEST_F(RdmaPorts, APortThatTrainedToAQuarterIsStillTheJobs) {
  build(1, 3);
  machines_[0].write_port("mlx5_1", "rate", "100 Gb/sec (1X NDR)");
  EXPECT_THAT(run("net.rdma_rates"), ElementsAre("net.rdma_port_slow FAIL DRAIN n0 mlx5_1:1"));
}

TEST_F(RdmaPorts, AnAdapterThatHasLeftTheBusIsMissed) {
  build(3, 2);
  std::filesystem::remove_all(machines_[2].root() / "sys/class/infiniband/mlx5_0");
  EXPECT_THAT(run("net.rdma_ports"), ElementsAre("net.rdma_port_missing FAIL DRAIN n2"));
}

TEST_F(RdmaPorts, NodesOfAnotherBuildAreNoPeers) {
  build(3, 4);
  machines_.emplace_back().add_rails(2);
  EXPECT_THAT(run("net.rdma_ports"), IsEmpty());
}

TEST_F(RdmaPorts, RdmaOnOneNodeAndNoneOnTheOtherHangsNccl) {
  build(1, 1);
  machines_.emplace_back().add_gpu({"pci0000:10", "0000:10:01.0", "0000:11:00.0"});
  EXPECT_THAT(run("net.rdma_ports"), ElementsAre("net.rdma_mixed FAIL FIX n1"));

  set_variable("NCCL_IB_DISABLE", "1");
  EXPECT_THAT(run("net.rdma_ports"), IsEmpty());
}

TEST_F(RdmaPorts, ThePolicyJudgesANodeThatIsAlone) {
  build(1, 2);
  machines_[0].take_down("mlx5_1");
  EXPECT_THAT(run("net.rdma_ports"), IsEmpty());

  auto& row = *inputs_.mutable_policy()->add_rdma();
  row.set_active_ports(2);
  EXPECT_THAT(run("net.rdma_ports"), ElementsAre("net.rdma_port_missing FAIL DRAIN n0"));
  row.add_ports("mlx5_1");
  EXPECT_THAT(run("net.rdma_ports"), ElementsAre("net.rdma_port_down FAIL DRAIN n0 mlx5_1:1"));
  row.set_nodes("N[0-1]");
  EXPECT_THAT(run("net.rdma_ports"), ElementsAre("net.rdma_port_down FAIL DRAIN n0 mlx5_1:1"));
  row.set_nodes("gpu[1-4]");
  EXPECT_THAT(run("net.rdma_ports"), IsEmpty());
}

TEST_F(RdmaPorts, APolicyThatNoNodeMeetsDrainsNone) {
  build(2, 2);
  const auto on_both = ElementsAre("net.rdma_port_missing FAIL FIX n0", "net.rdma_port_missing FAIL FIX n1");
  auto& row = *inputs_.mutable_policy()->add_rdma();
  row.add_ports("mlx5_9");
  EXPECT_THAT(run("net.rdma_ports"), on_both);
  row.clear_ports();
  row.set_active_ports(3);
  EXPECT_THAT(run("net.rdma_ports"), on_both);
  row.set_active_ports(2);
  machines_[1].write_port("mlx5_0", "state", "2: INIT");
  EXPECT_THAT(run("net.rdma_ports"), testing::Each(HasSubstr("FAIL FIX n1")));
  machines_[1].take_down("mlx5_0");
  EXPECT_THAT(run("net.rdma_ports"), testing::Contains("net.rdma_port_missing FAIL DRAIN n1"));
}

TEST_F(RdmaPorts, AContainerNeedsTheVerbsFileAndNoOther) {
  build(1, 1);
  inputs_.set_local(true);
  machines_[0].write("sys/class/infiniband_verbs/uverbs0/ibdev", "mlx5_0");
  machines_[0].write("dev/null", "");
  EXPECT_THAT(run("net.rdma_ports"), ElementsAre("net.rdma_no_device_file FAIL FIX n0"));
  inputs_.set_local(false);
  EXPECT_THAT(run("net.rdma_ports"), ElementsAre("net.rdma_no_device_file WARN FIX n0"));
  inputs_.set_within_job(true);
  EXPECT_THAT(run("net.rdma_ports"), ElementsAre("net.rdma_no_device_file FAIL FIX n0"));
  machines_[0].write("dev/infiniband/uverbs0", "");
  EXPECT_THAT(run("net.rdma_ports"), IsEmpty());
}

TEST_F(RdmaPorts, AContainerMayHaveBeenGivenSomeOfTheAdapters) {
  const auto add_node_with_the_second = [&] {
    build(1, 2);
    machines_.back().write("sys/class/infiniband_verbs/uverbs0/ibdev", "mlx5_0");
    machines_.back().write("sys/class/infiniband_verbs/uverbs1/ibdev", "mlx5_1");
    machines_.back().write("dev/infiniband/uverbs1", "");
  };
  add_node_with_the_second();
  inputs_.set_within_job(true);
  EXPECT_THAT(run("net.rdma_ports"), ElementsAre("net.rdma_no_device_file FAIL FIX n0"));
  adjust_ = [](int /*node*/, v1::Fingerprint& facts) { facts.mutable_os()->set_container("kubernetes"); };
  EXPECT_THAT(run("net.rdma_ports"), IsEmpty());

  add_node_with_the_second();
  machines_[1].write("dev/infiniband/uverbs0", "");
  EXPECT_THAT(run("net.rdma_ports"), ElementsAre("net.rdma_port_missing FAIL FIX n0"));
  set_variable("NCCL_IB_HCA", "mlx5_0,mlx5_1");
  EXPECT_THAT(run("net.rdma_ports"), ElementsAre("net.rdma_no_device_file FAIL FIX n0"));
}

TEST_F(RdmaPorts, ASlowPortOrSlotIsNamed) {
  build(3, 2);
  machines_[0].write_port("mlx5_1", "rate", "200 Gb/sec (2X NDR)");
  machines_[2].write("sys/bus/pci/devices/0000:14:00.0/current_link_width", "8");
  EXPECT_THAT(run("net.rdma_rates"), testing::UnorderedElementsAre("net.rdma_port_slow FAIL DRAIN n0 mlx5_1:1",
                                                                   "net.rdma_pcie_slow FAIL DRAIN n2 mlx5_0:1"));
}

TEST_F(RdmaPorts, ARailThatIsSlowerEverywhereIsSlowOnlyByThePolicy) {
  build(2, 2);
  for (const auto& machine : machines_) machine.write_port("mlx5_1", "rate", "200 Gb/sec (4X HDR)");
  EXPECT_THAT(run("net.rdma_rates"), IsEmpty());
  inputs_.mutable_policy()->add_rdma()->set_rate_gbit(400);
  EXPECT_THAT(run("net.rdma_rates"),
              ElementsAre("net.rdma_port_slow FAIL FIX n0 mlx5_1:1", "net.rdma_port_slow FAIL FIX n1 mlx5_1:1"));
  machines_[0].write_port("mlx5_1", "rate", "400 Gb/sec (4X NDR)");
  EXPECT_THAT(run("net.rdma_rates"), ElementsAre("net.rdma_port_slow FAIL DRAIN n1 mlx5_1:1"));
}

TEST_F(RdmaPorts, ManySlowerPortsMayBeSoByDesign) {
  build(5, 1);
  for (const int node : {0, 1}) machines_[node].write_port("mlx5_0", "rate", "200 Gb/sec (4X HDR)");
  EXPECT_THAT(run("net.rdma_rates"),
              ElementsAre("net.rdma_port_slow WARN NONE n0 mlx5_0:1", "net.rdma_port_slow WARN NONE n1 mlx5_0:1"));
}

TEST_F(RdmaPorts, RailsFollowTheGpusAndNotTheNames) {
  build(1, 2);
  machines_.emplace_back().add_rails(2, 1);
  run("net.rdma_ports");
  const RunView view(record_);
  const auto rail = active_rdma_rails(rail_ports(view)).at("GPU 1");
  ASSERT_EQ(rail.size(), 2);
  EXPECT_EQ(rail[0].port->device(), "mlx5_1");
  EXPECT_EQ(rail[1].port->device(), "mlx5_2");
}

TEST_F(RdmaPorts, TheHcaListIsReadAsNcclReadsIt) {
  machines_.emplace_back().add_rails(3, 9);
  const auto selected = [&](const std::string& list) {
    set_variable("NCCL_IB_HCA", list);
    run("net.rdma_ports");
    std::string devices;
    for (const auto& each : rail_ports(RunView(record_))) devices += each.jobs ? each.port->device().substr(4) : "";
    return devices;
  };
  EXPECT_EQ(selected("mlx5"), "_9_10_11");
  EXPECT_EQ(selected("mlx5_1"), "_10_11");
  EXPECT_EQ(selected("=mlx5_1,mlx5_9:1"), "_9");
  EXPECT_EQ(selected("^=mlx5_10"), "_9_11");
  EXPECT_EQ(selected("mlx5_9:2"), "");
}

}  // namespace
}  // namespace muster
