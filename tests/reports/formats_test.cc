#include <gmock/gmock.h>

#include <algorithm>

#include "coordinator/inputs/host_list.h"
#include "coordinator/report/formats/check_grid.h"
#include "coordinator/report/formats/junit.h"
#include "coordinator/report/formats/prometheus.h"
#include "coordinator/report/ready_hosts.h"
#include "tests/sim/model/simulation.h"

namespace muster {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

std::vector<Mark> marks_of(const v1::Record& record, std::string_view check) {
  const auto grid = check_grid(record);
  std::vector<Mark> marks;
  for (const auto& cell : std::ranges::find(grid, check, &GridColumn::check)->cells) marks.push_back(cell.mark);
  return marks;
}

TEST(CheckGrid, FailsOnlyTheBlamedNodeOfASharedResult) {
  World world({.nodes = 4});
  world.slow_port(2, 0.1);
  auto& promised = *world.policy.add_rates();
  promised.set_check("mpi.allreduce");
  promised.set_measurement("busbw");
  promised.set_value(1);
  world.nodes[1].mutable_fingerprint()->mutable_os()->set_kernel("5.4.0");
  const auto record = simulate(world, {"net", "mpi", "env.consistency"}).record;
  EXPECT_THAT(marks_of(record, "net.bandwidth"), ElementsAre(Mark::kPass, Mark::kPass, Mark::kFail, Mark::kPass));
  EXPECT_THAT(marks_of(record, "env.consistency"), ElementsAre(Mark::kPass, Mark::kWarn, Mark::kPass, Mark::kPass));
  EXPECT_THAT(marks_of(record, "mpi.allreduce"), testing::Each(Mark::kInvolved));
}

TEST(CheckGrid, PassesTheReadyNodesOfARailWithASlowSwitch) {
  World world({.nodes = 32, .leaf_size = 8, .topology = true, .dips = 0});
  world.policy.set_oversubscription(1);
  world.slow_uplink(1, 0.3);
  const auto marks = marks_of(simulate(world).record, "net.bandwidth");
  EXPECT_EQ(marks[0], Mark::kPass);
  EXPECT_EQ(marks[8], Mark::kInvolved);
}

TEST(Junit, FoldsTheHealthyNodesOfALargeCluster) {
  World world({.nodes = 300});
  world.slow_port(7, 0.5);
  EXPECT_THAT(junit_report(simulate(world).record),
              AllOf(HasSubstr(R"(name="n7" time="0"><failure type="net.slow_link")"),
                    HasSubstr("299 nodes: n[0-6,8-299]"), Not(HasSubstr(R"(name="n8")"))));
}

TEST(Prometheus, AServerShowsNodesThatTheLastRunLeftOut) {
  v1::Standings standings;
  auto& drained = *standings.add_nodes();
  drained.set_node("far");
  drained.set_verdict(v1::NOT_READY);
  drained.set_last_checked("2026-06-01T00:00:00Z");
  for (const char* id : {"gpu.slow_compute", "gpu.slow_compute", "net.slow_link"})
    drained.add_verdicts()->add_findings()->set_id(id);
  drained.mutable_verdicts(2)->set_expired("a reboot");
  standings.add_nodes()->set_node("new");

  World world({.nodes = 2});
  const std::string text = prometheus_report(simulate(world).record, standings);
  EXPECT_THAT(text, AllOf(HasSubstr("muster_node_verdict{node=\"far\",verdict=\"not_ready\"} 1\n"),
                          HasSubstr("muster_node_last_check_timestamp_seconds{node=\"far\"} 1780272000\n"),
                          HasSubstr("muster_node_verdict{node=\"new\",verdict=\"inconclusive\"} 1\n"),
                          HasSubstr("muster_node_last_check_timestamp_seconds{node=\"new\"} 0\n"),
                          HasSubstr("muster_run_verdict{verdict=\"ready\"} 1\n"), Not(HasSubstr("net.slow_link"))));
  EXPECT_NE(text.find("gpu.slow_compute"), std::string::npos);
  EXPECT_EQ(text.find("gpu.slow_compute"), text.rfind("gpu.slow_compute"));
  EXPECT_THAT(prometheus_report({}, standings), AllOf(HasSubstr("\"far\""), Not(HasSubstr("muster_run"))));
}

void add_ready_node(v1::Record& record, const std::string& name, const std::string& address) {
  auto& node = *record.add_nodes();
  node.set_name(name);
  node.set_address(address);
  node.set_verdict(v1::READY);
  node.mutable_fingerprint()->mutable_os()->set_hostname("gpu1");
}

TEST(ReadyHosts, ExpandToTheHostsThatWereGiven) {
  const std::string given =
      "10.0.0.[1-3],10.0.0.9:7400,10.0.0.9:7401,[fd00::7]:7400,fd00::8,gpu[09-11],n1,n01,ssh:7400";
  v1::Record record;
  for (const auto& host : expand_host_list(given)) add_ready_node(record, "an agent's, odd name", host.endpoint());
  EXPECT_THAT(expand_host_names(ready_hosts_as_given(record)),
              testing::UnorderedElementsAreArray(expand_host_names(given)));
}

TEST(ReadyHosts, AreLoginsOverSshAndHostNamesWithinAJob) {
  v1::Record record;
  add_ready_node(record, "gpu1", "ssh:10.0.0.1:2222");
  add_ready_node(record, "gpu2", "ssh:gpu2");
  EXPECT_EQ(ready_hosts_as_given(record), "10.0.0.1:2222,gpu2");

  record.Clear();
  record.mutable_inputs()->set_within_job(true);
  add_ready_node(record, "gpu1", "10.0.0.1");
  add_ready_node(record, "gpu1-2", "10.0.0.2");
  add_ready_node(record, "odd, name", "10.0.0.3");
  EXPECT_EQ(ready_hosts_as_given(record), "10.0.0.[2-3],gpu1");
}

}  // namespace
}  // namespace muster
