#include "coordinator/checks/net/search/switch_tree.h"

#include <algorithm>
#include <string_view>
#include <unordered_map>

#include "common/text.h"

namespace muster {
namespace {

using SwitchByName = std::unordered_map<std::string, size_t>;

// Slurm knows a node by its short name, whatever it was dialled as.
size_t switch_holding(const v1::Node& node, const SwitchByName& by_node) {
  const std::string_view name = node.name();
  const std::string_view host = node.fingerprint().os().hostname();
  for (const auto each : {name, name.substr(0, name.find_first_of(".:")), host, host.substr(0, host.find('.'))}) {
    if (const auto found = by_node.find(lower(each)); found != by_node.end()) return found->second;
  }
  return 0;
}

}  // namespace

SwitchTree::SwitchTree(const RunView& run, const std::vector<LinkEnd>& ends) : leaves_(ends.size()) {
  const auto& topology = run.inputs().topology();
  if (topology.empty()) return;
  SwitchByName by_name;
  SwitchByName by_node(ends.size());
  for (const auto& each : topology) {
    by_name.emplace(each.name(), switches_.size());
    for (const auto& node : each.nodes()) by_node.emplace(lower(node), switches_.size());
    switches_.push_back({.name = each.name(), .built_for = static_cast<double>(each.nodes_size())});
  }
  for (const auto& each : topology) {
    for (const auto& name : each.switches()) {
      const auto child = by_name.find(name);
      if (child == by_name.end() || switches_[child->second].parent != 0) continue;
      switches_[child->second].parent = by_name[each.name()];
    }
  }
  std::vector<std::vector<size_t>> children(switches_.size());
  for (size_t at = 1; at < switches_.size(); ++at) children[switches_[at].parent].push_back(at);
  rank_switches(children, std::max(1.0, run.policy().oversubscription()));

  for (size_t end = 0; end < ends.size(); ++end) {
    const size_t leaf = switch_holding(*ends[end].node, by_node);
    leaves_[end] = switches_[leaf].depth > 0 ? leaf : 0;  // a damaged record may hold a loop, which has no depth
    known_ = known_ || leaves_[end] != leaves_.front();
  }
}

void SwitchTree::rank_switches(const std::vector<std::vector<size_t>>& children, double oversubscription) {
  std::vector<size_t> ranked;
  for (std::vector<size_t> stack{0}; !stack.empty();) {
    const size_t at = stack.back();
    stack.pop_back();
    switches_[at].rank = ranked.size();
    ranked.push_back(at);
    for (const size_t child : children[at]) switches_[child].depth = switches_[at].depth + 1;
    stack.insert(stack.end(), children[at].rbegin(), children[at].rend());
  }
  for (size_t rank = ranked.size() - 1; rank > 0; --rank) {
    auto& each = switches_[ranked[rank]];
    each.built_for /= oversubscription;
    switches_[each.parent].built_for += each.built_for;
  }
}

std::vector<size_t> SwitchTree::ends_below(size_t at) const {
  std::vector<size_t> ends;
  for (size_t end = 0; end < leaves_.size(); ++end) {
    size_t above = leaves_[end];
    while (switches_[above].depth > switches_[at].depth) above = switches_[above].parent;
    if (above == at) ends.push_back(end);
  }
  return ends;
}

std::vector<Uplink> SwitchTree::path(size_t from, size_t to) const {
  std::vector<Uplink> uplinks;
  for (size_t up = leaves_[from], down = leaves_[to]; up != down;) {
    const bool upward = switches_[up].depth >= switches_[down].depth;
    size_t& at = upward ? up : down;
    uplinks.push_back({at, upward});
    at = switches_[at].parent;
  }
  return uplinks;
}

}  // namespace muster
