#include "coordinator/checks/net/rails.h"

#include <fmt/core.h>

#include "coordinator/checks/net/reachable.h"
#include "tests/sim/cases/said.h"

namespace muster {
namespace {

v1::Interface& add_interface(World& world, unsigned node, const std::string& name, const std::string& address) {
  auto& interface = *world.nodes[node].mutable_fingerprint()->add_interfaces();
  interface.set_name(name);
  interface.set_up(true);
  interface.add_addresses(address);
  return interface;
}

// Each as "eth0 4 job".
std::vector<std::string> rails_of(const World& world) {
  v1::Record record;
  record.mutable_nodes()->Add(world.nodes.begin(), world.nodes.end());
  record.mutable_inputs()->mutable_rails()->Add(world.job_rails.begin(), world.job_rails.end());
  std::vector<std::string> lines;
  for (const auto& rail : ip_rails(RunView(record))) {
    lines.push_back(fmt::format("{} {}{}", rail.name, rail.ends.size(), rail.job ? " job" : ""));
  }
  return lines;
}

TEST(Rails, HostLocalNetworksAreNone) {
  auto world = calm({.nodes = 4});
  for (unsigned node = 0; node < 4; ++node) {
    add_interface(world, node, "docker0", fmt::format("172.17.0.{}/16", node + 1)).set_bridge(true);
    add_interface(world, node, "usb0", "192.168.7.2/24");
    add_interface(world, node, "flannel.1", fmt::format("10.244.{}.0/32", node));
    interface_of(world, node).add_addresses(fmt::format("fe80::{}/64", node + 1));
    interface_of(world, node).add_addresses(fmt::format("fd00::{}/64", node + 1));
  }
  EXPECT_THAT(rails_of(world), ElementsAre("eth0 4 job"));
}

TEST(Rails, ABridgeThatTheAgentAnsweredOnIsOne) {
  auto world = calm({.nodes = 3});
  for (unsigned node = 0; node < 3; ++node) interface_of(world, node).set_bridge(true);
  EXPECT_THAT(rails_of(world), ElementsAre("eth0 3 job"));
}

TEST(Rails, ARoutedClusterHasOneThoughItSharesNoSubnet) {
  for (const unsigned in_a_rack : {1, 2, 4}) {
    auto world = calm({.nodes = 6});
    for (unsigned node = 0; node < 6; ++node) {
      world.nodes[node].set_reached_at(fmt::format("10.{}.0.{}", node / in_a_rack, node + 1));
      interface_of(world, node).set_addresses(0, world.nodes[node].reached_at() + "/24");
    }
    EXPECT_THAT(rails_of(world), ElementsAre("eth0 6 job"));
  }
}

TEST(Rails, AgentsOnOneStackUseLoopback) {
  auto world = calm({.nodes = 3});
  for (auto& node : world.nodes) node.mutable_fingerprint()->mutable_os()->set_boot_id("one");
  EXPECT_THAT(rails_of(world), ElementsAre("lo 3 job"));
}

TEST(Rails, ANetworkThatIsNotTheJobsWarnsAtMost) {
  auto world = calm({.nodes = 6, .rails = 2});
  world.slow_port(1, 0.3, 0);
  world.rails[0].ports[4].silent = true;
  EXPECT_THAT(said(world), UnorderedElementsAre("FAIL net.unreachable n4 FIX", "FAIL net.slow_link n1 DRAIN"));

  const auto warnings = UnorderedElementsAre("WARN net.unreachable n4 FIX", "WARN net.slow_link n1 NONE");
  for (const std::string list : {"eth1", "=eth1", "^eth0,docker", "^=eth0"}) {
    world.job_variables["NCCL_SOCKET_IFNAME"] = list;
    EXPECT_THAT(said(world), warnings) << list;
  }
  world.job_variables["NCCL_SOCKET_IFNAME"] = "eth";
  world.job_rails = {"eth1"};
  const auto record = simulate(world).record;
  EXPECT_THAT(finding_lines(record), warnings);
  EXPECT_EQ(collective_interface(RunView(record), record.nodes(0)), "eth1");
  EXPECT_EQ(nodes_for_collectives(RunView(record)).size(), 6);
}

TEST(Rails, TcpRatesBesideRdmaWarnAtMost) {
  auto world = calm({.nodes = 4, .gpus = 1, .infiniband = true});
  world.slow_port(2, 0.3);
  EXPECT_THAT(said(world), ElementsAre("WARN net.slow_link n2 NONE"));
  world.job_variables["NCCL_IB_DISABLE"] = "1";
  EXPECT_THAT(said(world), ElementsAre("FAIL net.slow_link n2 DRAIN"));
}

TEST(Rails, ANameThatANodeLacksIsASetting) {
  auto world = calm({.nodes = 4});
  interface_of(world, 2).set_name("enp6s0");
  world.job_rails = {"eth0"};
  EXPECT_THAT(finding_lines(simulate(world, {"net.reachability"}).record),
              ElementsAre("FAIL net.no_such_interface n2 FIX"));
  world.job_rails = {"eth0", "enp6s0"};
  EXPECT_THAT(finding_lines(simulate(world, {"net.reachability"}).record), IsEmpty());
  world.job_rails.clear();
  world.job_variables["NCCL_SOCKET_IFNAME"] = "ib";
  EXPECT_THAT(finding_lines(simulate(world, {"net.reachability"}).record),
              ElementsAre("FAIL net.no_such_interface n0,n1,n2,n3 FIX"));
}

TEST(Rails, FaultsThatTheFingerprintsShow) {
  auto world = calm({.rails = 2});
  interface_of(world, 0, 1).set_up(false);
  interface_of(world, 3, 1).clear_addresses();
  interface_of(world, 6, 1).set_addresses(0, interface_of(world, 5, 1).addresses(0));
  EXPECT_THAT(said(world), UnorderedElementsAre("FAIL net.link_down n0 DRAIN", "WARN net.not_on_rail n3 FIX",
                                                "FAIL net.duplicate_address n5,n6 FIX"));
}

TEST(Rails, ANodeThatTheCollectivesCannotReachIsNotReady) {
  auto world = calm({.nodes = 4});
  interface_of(world, 3).set_name("ens5");
  interface_of(world, 3).set_addresses(0, "192.168.9.4/24");
  const v1::Record record = simulate(world).record;
  EXPECT_THAT(finding_lines(record), testing::Contains("ERROR net.not_on_rail n3 FIX"));
  EXPECT_EQ(record.ready_hosts(), "n[0-2]");
}

TEST(Rails, ContainersWithOneAddressShareNoNetwork) {
  auto world = calm({.nodes = 2});
  for (const unsigned node : {0, 1}) interface_of(world, node).set_addresses(0, "172.17.0.2/16");
  EXPECT_THAT(said(world), ElementsAre("FAIL net.no_shared_network - FIX"));
}

}  // namespace
}  // namespace muster
