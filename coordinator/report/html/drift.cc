// The traits in which the nodes differ, and those that they share.
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "coordinator/checks/env/traits.h"
#include "coordinator/inputs/host_list.h"
#include "coordinator/report/html/pieces.h"
#include "coordinator/report/html/sections.h"

namespace muster {
namespace {

constexpr size_t kMostTraits = 60;
constexpr size_t kMostValues = 6;
constexpr size_t kLongestTraitText = 240;

using ValueGroup = std::pair<std::string, std::vector<std::string>>;

// The commonest first.
std::vector<ValueGroup> value_groups(const std::string& trait, const Nodes& nodes, const std::vector<Traits>& traits) {
  std::map<std::string, std::vector<std::string>> by_value;
  for (size_t each = 0; each < nodes.size(); ++each)
    by_value[value_in(traits[each], trait)].push_back(nodes[each]->name());
  by_value.erase("");
  std::vector<ValueGroup> groups(by_value.begin(), by_value.end());
  std::ranges::stable_sort(groups, std::greater(), [](const ValueGroup& group) { return group.second.size(); });
  return groups;
}

Markup draw_trait(const std::string& trait, const std::vector<ValueGroup>& groups, size_t nodes) {
  Markup rows;
  for (size_t index = 0; index < std::min(groups.size(), kMostValues); ++index) {
    const auto& [value, names] = groups[index];
    const bool is_usual = index == 0 && names.size() > groups[1].second.size();
    const std::string width =
        tenths(std::max(2.0, 100.0 * static_cast<double>(names.size()) / static_cast<double>(nodes))) + "%";
    const Markup bar =
        tag_with("svg.share", {{"aria-hidden", "true"}}, tag_with("rect", {{"width", width}, {"height", "10"}}));
    rows += tag(index == 0 ? "tr" : "tr.more", index == 0 ? tag_with("th", {{"scope", "row"}}, trait) : tag("td"),
                tag(is_usual ? "td.hosts" : "td.hosts odd", is_usual ? "" : "≠ ", cut_to(value, kLongestTraitText)),
                tag("td.number", with_commas(names.size())), tag("td", bar),
                tag("td.hosts", cut_to(fold_host_names(names), kLongestTraitText)));
  }
  if (groups.size() <= kMostValues) return rows;
  return markup_of(
      rows, tag("tr.more", tag("td"),
                tag_with("td.hint", {{"colspan", "4"}}, "and " + many(groups.size() - kMostValues, "rarer value"))));
}

}  // namespace

Markup draw_drift(const v1::Record& record) {
  const RunView run(record);
  if (run.nodes().empty()) return {};
  const auto traits = traits_of_nodes(run);
  const auto names = names_in(traits);
  // A Python has hundreds of packages, which must not crowd out the kernel.
  const auto is_not_package = [](const std::string& name) { return !name.starts_with("package "); };
  std::vector<std::string> ordered(names.begin(), names.end());
  std::ranges::stable_partition(ordered, is_not_package);

  Markup differing;
  Markup shared;
  size_t differences = 0;
  for (const auto& trait : ordered) {
    const auto groups = value_groups(trait, run.nodes(), traits);
    if (groups.size() > 1 && ++differences <= kMostTraits) differing += draw_trait(trait, groups, run.nodes().size());
    if (groups.size() == 1 && is_not_package(trait))
      shared += tag("div", tag("dt", trait), tag("dd", cut_to(groups[0].first, kLongestTraitText)));
  }
  const bool alone = run.nodes().size() == 1;
  Markup all;
  if (differences > 0) {
    all = markup_of(data_table("Traits that differ", {"Trait", "Value", ">Nodes", "Share", "Which"}, differing),
                    left_out(differences, kMostTraits, "trait"));
  } else if (!alone) {
    all = tag("p.calm",
              fmt::format("The {} agree in all {}.", many(run.nodes().size(), "node"), many(names.size(), "trait")));
  }
  if (shared.empty()) return all;
  return markup_of(all, tag_with("details", {{"open", differences == 0 ? "open" : ""}},
                                 tag("summary", tag("b", alone ? "This node's traits" : "What they share")),
                                 tag("dl.traits", shared)));
}

}  // namespace muster
