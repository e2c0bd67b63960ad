#include "muster/v1/rdma.pb.h"
#include "tests/unit/rdma/machines_run.h"

namespace muster {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class NcclSettings : public MachinesRun {
 protected:
  // One RoCE port, with 10.0.0.7 at the entries 2 and 3.
  void build_roce_node() {
    build(1, 1);
    machines_[0].make_roce("mlx5_0", "eth1", 9000);
  }

  void set_address(int first_entry, const std::string& gid) {
    for (const int entry : {first_entry, first_entry + 1}) {
      const std::string name = std::to_string(entry);
      machines_[0].write_port("mlx5_0", "gids/" + name, gid);
      machines_[0].write_port("mlx5_0", "gid_attrs/types/" + name, entry == first_entry ? "IB/RoCE v1" : "RoCE v2");
    }
  }

  v1::VerbsTask probe() {
    v1::VerbsTask spec;
    answer_ = [&](const v1::Task& task, const auto& /*group*/) {
      EXPECT_TRUE(task.spec().UnpackTo(&spec));
      return succeeded(v1::VerbsReport());
    };
    run("net.verbs_loopback");
    return spec;
  }
};

TEST_F(NcclSettings, TheJobComesBeforeTheUsersFileAndThatBeforeTheSites) {
  build_roce_node();
  machines_[0].write("etc/nccl.conf", "# NCCL_IB_SL=1\nNCCL_IB_TC=106\nNCCL_IB_SL=3");
  EXPECT_EQ(probe().traffic_class(), 106);
  EXPECT_EQ(probe().service_level(), 3);
  machines_[0].write("home/user/.nccl.conf", "NCCL_IB_TC=160\r");
  EXPECT_EQ(probe().traffic_class(), 160);
  set_variable("NCCL_IB_TC", "0x60");
  EXPECT_EQ(probe().traffic_class(), 96);
  set_variable("NCCL_IB_TC", "-1");
  EXPECT_EQ(probe().traffic_class(), 0);
}

TEST_F(NcclSettings, APortThatTheSitesFileLeavesOutDoesNotDrain) {
  build(3, 2);
  machines_[1].take_down("mlx5_1");
  for (const auto& machine : machines_) machine.write("etc/nccl.conf", "NCCL_IB_HCA=^mlx5_1");
  EXPECT_THAT(run("net.rdma_ports"), ElementsAre("net.rdma_port_down WARN NONE n1 mlx5_1:1"));
}

TEST_F(NcclSettings, ANodeWhoseFileTurnsRdmaOffIsNamedAndNotDrained) {
  build(3, 1);
  machines_[2].write("etc/nccl.conf", "NCCL_IB_DISABLE=1");
  const auto findings = run("net.rdma_ports");
  EXPECT_THAT(findings, testing::Contains("net.rdma_mixed FAIL FIX n2"));
  EXPECT_THAT(findings, testing::Each(HasSubstr("FIX n2")));
  set_variable("NCCL_IB_DISABLE", "");
  EXPECT_THAT(run("net.rdma_ports"), IsEmpty());
}

TEST_F(NcclSettings, AnAdapterMayBeGivenARailAndNoPort) {
  build(3, 2);
  machines_[1].take_down("mlx5_1");
  set_variable("NCCL_IB_HCA", "=mlx5_0::0,mlx5_1::2:0");
  EXPECT_THAT(run("net.rdma_ports"), ElementsAre("net.rdma_port_down FAIL DRAIN n1 mlx5_1:1"));
}

TEST_F(NcclSettings, NcclFindsAnIpv6AddressOnlyWhenToldTo) {
  build_roce_node();
  set_address(2, "fd00:0000:0000:0000:0000:0000:0000:0007");
  EXPECT_THAT(run("net.rdma_settings"), ElementsAre("net.rdma_gid WARN FIX n0 mlx5_0:1"));
  EXPECT_THAT(finding().fix(), HasSubstr("AF_INET6"));
  EXPECT_EQ(probe().gid_index(), 3);
  set_variable("NCCL_IB_ADDR_FAMILY", "AF_INET6");
  EXPECT_THAT(run("net.rdma_settings"), IsEmpty());
}

TEST_F(NcclSettings, TheProbeSendsFromTheJobsRangeOfAddresses) {
  build_roce_node();
  set_address(4, "0000:0000:0000:0000:0000:ffff:0a80:0007");
  EXPECT_EQ(probe().gid_index(), 3);
  set_variable("NCCL_IB_ADDR_RANGE", "10.128.0.0/9");
  EXPECT_EQ(probe().gid_index(), 5);
  set_variable("NCCL_IB_ADDR_RANGE", "10.128.0.0/8");
  EXPECT_EQ(probe().gid_index(), 3);
  set_variable("NCCL_IB_ADDR_RANGE", "192.168.0.0/16");
  EXPECT_THAT(run("net.rdma_settings"), ElementsAre("net.rdma_gid WARN FIX n0 mlx5_0:1"));
}

}  // namespace
}  // namespace muster
