// net.mtu: packets as large as the interfaces allow arrive, and the interfaces agree on that size.
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "common/numbers.h"
#include "common/text.h"
#include "coordinator/checks/check.h"
#include "coordinator/checks/net/blockage.h"
#include "coordinator/checks/net/rails.h"
#include "coordinator/checks/net/reach_evidence.h"
#include "coordinator/inputs/host_list.h"

namespace muster {
namespace {

// Each node searches for the size with one peer only.
std::string packet_sizes(const std::vector<BlockedPath>& paths) {
  const auto* detail =
      std::ranges::max(paths, {}, [](const auto& path) { return path.detail->largest_packet(); }).detail;
  const uint32_t largest = detail->largest_packet();
  return fmt::format("packets of {} bytes vanish, and {}", detail->full_packet(),
                     largest > 0 ? fmt::format("the largest that arrives has {}", largest) : "small ones arrive");
}

Finding black_hole_at_node(const Rail& rail, const BlockedNode& blocked) {
  const auto& end = rail.ends[blocked.end];
  const std::string& port = end.interface->name();
  const char* const one_way = blocked.inbound ? "from" : "to";
  return {.id = "net.mtu_black_hole",
          .severity = severity_on(rail),
          .nodes = {end.node->name()},
          .part = end.part(),
          .summary = fmt::format("{} loses packets that its MTU of {} allows", port, end.interface->mtu()),
          .evidence = fmt::format("{} all {} tried, {}", blocked.inbound && blocked.outbound ? "to and from" : one_way,
                                  count_of(blocked.paths.size(), "peer"), packet_sizes(blocked.paths)),
          .fix = fmt::format("set the same MTU on {}, its switch port and any tunnel or filter on the way", port)};
}

Finding black_hole_between(const Rail& rail, const Blockage& blockage) {
  const auto sides = sides_of(rail, blockage);
  return {.id = "net.mtu_black_hole",
          .severity = severity_on(rail),
          .summary = fmt::format("{} loses packets that its MTU allows {}", rail.name, sides.between),
          .evidence = fmt::format("on {}, {}", count_of(blockage.paths.size(), "path"), packet_sizes(blockage.paths)),
          .fix = "raise the MTU of the switches and tunnels between these nodes, or lower that of the nodes",
          .in_doubt = sides.to_leave_out};
}

// TCP takes the smaller of two MTUs, so the job runs.
void find_mtu_mismatch(const Rail& rail, ResultDraft& result) {
  std::map<uint32_t, std::vector<std::string>> by_mtu;
  for (const auto& end : rail.ends) by_mtu[end.interface->mtu()].push_back(end.node->name());
  const auto usual =
      std::ranges::max_element(by_mtu, {}, [](const auto& each) { return std::pair(each.second.size(), each.first); });
  for (const auto& [mtu, nodes] : by_mtu) {
    if (mtu == usual->first) continue;
    result.find({.id = "net.mtu_mismatch",
                 .severity = v1::WARN,
                 .nodes = nodes,
                 .summary = fmt::format("{} has an MTU of {}, and its peers {}", rail.name, mtu, usual->first),
                 .evidence = fmt::format("{} on {}", usual->first, fold_or_count_hosts(usual->second)),
                 .fix = fmt::format("ip link set {} mtu {}, and the same in the node's configuration", rail.name,
                                    usual->first)});
  }
}

void assess_mtu(const RunView& run, Assessment& out) {
  const auto rails = ip_rails(run);
  if (skip_without_rails(run, rails, out)) return;
  const ReachEvidence evidence(run);
  for (const auto& rail : rails) {
    auto& result = add_rail_result(rail, evidence, out);
    std::vector<double> packets;
    std::vector<double> mtus;
    for (const auto& end : rail.ends) {
      const auto* reach = evidence.on_rail(*end.node, rail);
      if (reach != nullptr && reach->largest_packet() > 0) packets.push_back(reach->largest_packet());
      mtus.push_back(end.interface->mtu());
    }
    if (packets.empty()) {
      result.skip("no full packet arrived");
    } else if (auto& largest = result.measure("largest_packet", median(packets), "bytes"); !rail.loopback) {
      largest.set_expected(median(mtus));
      largest.set_reference("MTU");
    }
    const auto blockage = find_blockage(rail, evidence, Obstacle::kLargePackets);
    for (const auto& blocked : blockage.nodes) result.find(black_hole_at_node(rail, blocked));
    if (!blockage.paths.empty()) result.find(black_hole_between(rail, blockage));
    find_mtu_mismatch(rail, result);
  }
}

const CheckRegistration kMtuRegistration({.id = "net.mtu",
                                          .purpose = "packets as large as the MTU arrive, and the MTUs agree",
                                          .stage = Stage::kReachability,
                                          .rank = 1,
                                          .needs = kReachabilityCheck,
                                          .assess = assess_mtu});

}  // namespace
}  // namespace muster
