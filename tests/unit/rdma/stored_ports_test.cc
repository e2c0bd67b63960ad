// A port's fault shows only beside better nodes, so a later run without them must not clear it.
#include "common/scratch_directory.h"
#include "coordinator/history/history.h"
#include "tests/unit/rdma/machines_run.h"

namespace muster {
namespace {

class StoredPorts : public MachinesRun {
 protected:
  // Of n0, once the run is stored.
  v1::Verdict standing_after(const std::string& check) {
    inputs_.set_run_id(std::to_string(++runs_));
    run(check);
    history_.add(record_);
    return history_.standings({}, record_.inputs().started()).nodes(0).verdict();
  }

  void leave_only_an_unlike_partner() {
    machines_.resize(1);
    machines_.emplace_back().add_rails(1);
  }

 private:
  ScratchDirectory folder_;
  History history_{folder_.path() / "runs.db", History::Access::kWrite};
  unsigned runs_ = 0;
};

TEST_F(StoredPorts, AMissingAdapterStaysMissingBesideAnUnlikeNode) {
  build(4, 2);
  const auto adapter = machines_[0].root() / "sys/class/infiniband/mlx5_0";
  std::filesystem::rename(adapter, machines_[0].root() / "away");
  ASSERT_EQ(standing_after("net.rdma_ports"), v1::NOT_READY);
  leave_only_an_unlike_partner();
  EXPECT_EQ(standing_after("net.rdma_ports"), v1::NOT_READY);
  std::filesystem::rename(machines_[0].root() / "away", adapter);
  EXPECT_EQ(standing_after("net.rdma_ports"), v1::READY);
}

TEST_F(StoredPorts, ASlowSlotStaysSlowBesideANodeThatIsAsSlow) {
  build(4, 2);
  const char* width = "sys/bus/pci/devices/0000:14:00.0/current_link_width";
  machines_[0].write(width, "8");
  inputs_.mutable_policy()->add_rdma()->set_rate_gbit(400);
  ASSERT_EQ(standing_after("net.rdma_rates"), v1::NOT_READY);
  machines_.resize(2);
  machines_[1].write(width, "8");
  EXPECT_EQ(standing_after("net.rdma_rates"), v1::NOT_READY);
  machines_[0].write(width, "16");
  EXPECT_EQ(standing_after("net.rdma_rates"), v1::READY);
}

TEST_F(StoredPorts, APolicyOfTheirNumberSaysNothingOfTheirRate) {
  build(4, 2);
  machines_[0].write_port("mlx5_1", "rate", "200 Gb/sec (4X HDR)");
  inputs_.mutable_policy()->add_rdma()->set_active_ports(2);
  ASSERT_EQ(standing_after("net.rdma_rates"), v1::NOT_READY);
  machines_.resize(2);
  machines_[1].write_port("mlx5_1", "rate", "200 Gb/sec (4X HDR)");
  EXPECT_EQ(standing_after("net.rdma_rates"), v1::NOT_READY);
}

TEST_F(StoredPorts, WhatThePolicyFailedNeedsNoPeersToPass) {
  build(4, 2);
  machines_[0].write_port("mlx5_1", "rate", "200 Gb/sec (4X HDR)");
  auto& row = *inputs_.mutable_policy()->add_rdma();
  row.set_rate_gbit(400);
  ASSERT_EQ(standing_after("net.rdma_rates"), v1::NOT_READY);
  row.set_rate_gbit(200);
  leave_only_an_unlike_partner();
  EXPECT_EQ(standing_after("net.rdma_rates"), v1::READY);
}

TEST_F(StoredPorts, ItIsClearedWhenAllItsPeersHaveBecomeLikeIt) {
  build(3, 2);
  machines_[0].write_port("mlx5_1", "rate", "200 Gb/sec (4X HDR)");
  ASSERT_EQ(standing_after("net.rdma_rates"), v1::NOT_READY);
  for (const auto& machine : machines_) machine.write_port("mlx5_1", "rate", "200 Gb/sec (4X HDR)");
  EXPECT_EQ(standing_after("net.rdma_rates"), v1::READY);
}

}  // namespace
}  // namespace muster
