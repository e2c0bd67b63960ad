#include "coordinator/checks/net/rail_faults.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <unordered_set>

#include "common/text.h"
#include "coordinator/checks/net/reach_evidence.h"
#include "coordinator/inputs/host_list.h"

namespace muster {
namespace {

std::string interfaces_of(const v1::Node& node) {
  std::vector<std::string> all;
  for (const auto& each : node.fingerprint().interfaces()) {
    if (!each.loopback() && each.addresses_size() > 0) all.push_back(each.name() + " " + each.addresses(0));
  }
  return fmt::format("{} has {}", node.name(), all.empty() ? "no address" : join(all, ", "));
}

Finding link_down(const Rail& rail, const RailEnd& end) {
  const std::string& port = end.interface->name();
  return {.id = "net.link_down",
          .severity = severity_on(rail),
          .nodes = {end.node->name()},
          .part = end.part(),
          .summary = fmt::format("{} is down", port),
          .evidence = fmt::format("{} are on this network", count_of(rail.ends.size(), "node")),
          .fix = fmt::format("check the cable and switch port of {0}, and `ip link show {0}`", port),
          .action = v1::DRAIN};
}

void find_duplicates(const Rail& rail, ResultDraft& result) {
  std::map<std::string, std::vector<std::string>> claims;
  for (const auto& end : rail.duplicates) claims[end.address].push_back(end.node->name());
  for (const auto& [address, nodes] : claims) {
    result.find({.id = "net.duplicate_address",
                 .severity = severity_on(rail),
                 .nodes = nodes,
                 .summary = fmt::format("two nodes have the same address on {}", rail.name),
                 .evidence = fmt::format("{} is on {}", address, fold_or_count_hosts(nodes)),
                 .fix = "give each node an address of its own"});
  }
}

// A job whose ranks choose among several networks gets by without one of them. But the collectives run on the first,
// so a node that is not on that goes untested.
void report_absent_nodes(const RunView& run, const Rail& rail, bool is_first, Assessment& out) {
  if (rail.ends.size() == run.nodes().size()) return;
  std::unordered_set<std::string> stacks;
  for (const auto* ends : {&rail.ends, &rail.duplicates}) {
    for (const auto& end : *ends) stacks.insert(network_stack_of(*end.node));
  }
  for (const auto* node : run.nodes()) {
    if (stacks.contains(network_stack_of(*node))) continue;
    const auto& interfaces = node->fingerprint().interfaces();
    const auto same = std::ranges::find_if(interfaces, [&](const auto& each) { return each.name() == rail.name; });
    if (same != interfaces.end() && !same->up()) {
      out.add({node->name()}, {.component = rail.name}).find(link_down(rail, {node, &*same}));
      continue;
    }
    const bool named = std::ranges::count(run.inputs().rails(), rail.name) > 0;
    if (named && same == interfaces.end()) continue;  // net.no_such_interface says so
    out.add({node->name()}, {.component = rail.name})
        .find({.id = "net.not_on_rail",
               .severity = named ? v1::FAIL : (is_first ? v1::ERROR : v1::WARN),
               .nodes = {node->name()},
               .summary = fmt::format("has no address on the network of {}", rail.name),
               .evidence = fmt::format("{}; {} has {}", interfaces_of(*node), rail.ends.front().node->name(),
                                       rail.ends.front().address),
               .fix = "give the node an address there, or name the job's networks with --rails"});
  }
}

}  // namespace

void find_rail_faults(const Rail& rail, ResultDraft& result) {
  for (const auto& end : rail.ends) {
    if (!end.interface->up()) result.find(link_down(rail, end));
  }
  find_duplicates(rail, result);
}

void assess_rail_settings(const RunView& run, const std::vector<Rail>& rails, Assessment& out) {
  for (const auto& [setting, nodes] : unmatched_rails(run, rails)) {
    out.add(names_of(nodes))
        .find({.id = "net.no_such_interface",
               .nodes = names_of(nodes),
               .summary = fmt::format("{} matches no interface", setting),
               .evidence = interfaces_of(*nodes.front()),
               .fix = "name an interface that exists; where its name differs between nodes, list all the names"});
  }
  for (const auto& rail : rails) report_absent_nodes(run, rail, &rail == rails.data(), out);
  if (!rails.empty() || run.nodes().size() < 2) return;
  out.add(names_of(run.nodes()))
      .find({.id = "net.no_shared_network",
             .summary = "the nodes have no addresses at which they could reach each other",
             .evidence = fmt::format("{}; {}", interfaces_of(*run.nodes()[0]), interfaces_of(*run.nodes()[1])),
             .fix = "put the nodes on one network; in containers, use the host's"});
}

}  // namespace muster
