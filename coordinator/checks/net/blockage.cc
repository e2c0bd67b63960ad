#include "coordinator/checks/net/blockage.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <unordered_map>

#include "coordinator/checks/net/cover.h"
#include "coordinator/inputs/host_list.h"

namespace muster {
namespace {

struct Tally {
  size_t tried = 0;
  std::vector<BlockedPath> failed;

  bool all_failed() const { return failed.size() >= std::max<size_t>(tried, 2); }
};

struct EndTallies {
  Tally inbound;
  Tally outbound;
};

// Large packets are only tried where a connection was made.
std::vector<EndTallies> tally_paths(const Rail& rail, const ReachEvidence& evidence, Obstacle obstacle) {
  std::vector<EndTallies> tallies(rail.ends.size());
  std::unordered_map<std::string_view, size_t> index;
  for (size_t end = 0; end < rail.ends.size(); ++end) {
    index[rail.ends[end].node->name()] = end;
    const auto* reach = evidence.on_rail(*rail.ends[end].node, rail);
    tallies[end].inbound.tried = tallies[end].outbound.tried = reach != nullptr ? reach->peers() : 0;
  }
  for (size_t from = 0; from < rail.ends.size(); ++from) {
    const auto* reach = evidence.on_rail(*rail.ends[from].node, rail);
    if (reach == nullptr) continue;
    for (const auto& blocked : reach->blocked()) {
      const auto to = index.find(blocked.peer());
      if (to == index.end()) continue;
      for (auto* tally : {&tallies[from].outbound, &tallies[to->second].inbound}) {
        if (blocked.connected() == (obstacle == Obstacle::kLargePackets)) {
          tally->failed.push_back({from, to->second, &blocked});
        } else if (!blocked.connected() && tally->tried > 0) {
          --tally->tried;
        }
      }
    }
  }
  return tallies;
}

}  // namespace

Blockage find_blockage(const Rail& rail, const ReachEvidence& evidence, Obstacle obstacle) {
  if (!evidence.any_blocked()) return {};
  const auto tallies = tally_paths(rail, evidence, obstacle);
  const bool some_work =
      std::ranges::any_of(tallies, [](const auto& end) { return end.outbound.failed.size() < end.outbound.tried; });
  const auto deaf = [&](size_t end) { return some_work && tallies[end].inbound.all_failed(); };
  const auto mute = [&](size_t end) {
    const auto& outbound = tallies[end].outbound;
    return some_work && outbound.all_failed() &&
           std::ranges::any_of(outbound.failed, [&](const BlockedPath& path) { return !deaf(path.to); });
  };

  Blockage blockage;
  std::vector<Pair> pairs;
  for (size_t end = 0; end < tallies.size(); ++end) {
    const bool outbound = mute(end);
    if (deaf(end) || outbound) {
      const auto& failed = (deaf(end) ? tallies[end].inbound : tallies[end].outbound).failed;
      blockage.nodes.push_back({end, deaf(end), outbound, failed});
    }
    for (const auto& path : tallies[end].outbound.failed) {
      if (outbound || deaf(path.to)) continue;
      blockage.paths.push_back(path);
      pairs.push_back({path.from, path.to});
    }
  }
  blockage.to_leave_out = cover_pairs(pairs);
  return blockage;
}

BlockedSides sides_of(const Rail& rail, const Blockage& blockage) {
  BlockedSides sides;
  std::set<size_t> others;
  for (const auto& path : blockage.paths) others.insert({path.from, path.to});
  for (const size_t end : blockage.to_leave_out) {
    sides.to_leave_out.push_back(rail.ends[end].node->name());
    others.erase(end);
  }
  std::vector<std::string> names;
  names.reserve(others.size());
  for (const size_t end : others) names.push_back(rail.ends[end].node->name());
  const bool all_pairs = blockage.to_leave_out.size() + 1 == rail.ends.size() && rail.ends.size() > 2;
  sides.between =
      all_pairs ? "between any two nodes"
                : fmt::format("between {} and {}", fold_or_count_hosts(names), fold_or_count_hosts(sides.to_leave_out));
  return sides;
}

Nodes cut_off_nodes(const Rail& rail, const ReachEvidence& evidence) {
  Nodes nodes;
  for (const auto& end : rail.ends) {
    if (!end.interface->up()) nodes.push_back(end.node);
  }
  for (const auto obstacle : {Obstacle::kNoConnection, Obstacle::kLargePackets}) {
    const auto blockage = find_blockage(rail, evidence, obstacle);
    for (const auto& blocked : blockage.nodes) nodes.push_back(rail.ends[blocked.end].node);
    for (const size_t end : blockage.to_leave_out) nodes.push_back(rail.ends[end].node);
  }
  return nodes;
}

}  // namespace muster
