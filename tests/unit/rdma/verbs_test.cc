#include <algorithm>

#include "coordinator/checks/nccl/ranks.h"
#include "muster/v1/rdma.pb.h"
#include "tests/unit/rdma/machines_run.h"

namespace muster {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

using Verbs = MachinesRun;

v1::Outcome wrote_at(double gb_per_s) {
  v1::VerbsReport report;
  report.set_bytes(gb_per_s * 1e9);
  report.set_seconds(1);
  return succeeded(report);
}

TEST_F(Verbs, AnAdapterInANarrowerSlotIsNoPeerInLoopback) {
  build(3, 2);
  answer_ = [](const v1::Task& task, const auto& /*group*/) {
    v1::VerbsTask spec;
    task.spec().UnpackTo(&spec);
    return wrote_at(spec.device() == "mlx5_1" ? 25 : 46);
  };
  EXPECT_THAT(run("net.verbs_loopback"), testing::Contains("net.rdma_loopback_slow FAIL DRAIN n0 mlx5_1:1"));

  for (const auto& machine : machines_) machine.write("sys/bus/pci/devices/0000:24:00.0/current_link_width", "8");
  EXPECT_THAT(run("net.verbs_loopback"), IsEmpty());
}

TEST_F(Verbs, ANodeWhosePortReachesNobodyStaysOutOfTheAllReduce) {
  build(4, 1);
  std::string dead = "n2";
  answer_ = [&](const v1::Task& /*task*/, const std::vector<const v1::Task*>& group) {
    const auto is_dead = [&](const v1::Task* each) { return each->node().starts_with(dead); };
    return wrote_at(std::ranges::any_of(group, is_dead) ? 0 : 46);
  };
  const auto nodes_in_allreduce = [&] {
    run("net.verbs");
    return nodes_of(job_ranks(RunView(record_)));
  };
  EXPECT_THAT(nodes_in_allreduce(), ElementsAre("n0", "n1", "n3"));
  dead = "n";
  EXPECT_THAT(nodes_in_allreduce(), testing::SizeIs(4)) << "where no probe works, NCCL has the last word";
}

}  // namespace
}  // namespace muster
