#include "coordinator/meeting/roll.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "common/text.h"
#include "coordinator/inputs/host_list.h"

namespace muster {
namespace {

size_t fewest_expected(const Joins& joins) {
  return std::min<size_t>((*std::ranges::min_element(joins, {}, &v1::Join::least))->least(), kMaxHosts);
}

std::string short_host_name(const std::string& name) {
  return Host{name}.is_ip_address() ? name : lower(name.substr(0, name.find('.')));
}

std::vector<std::string> unmatched_in(const std::vector<std::string>& roster, const Joins& joins,
                                      const std::function<std::vector<std::string>(const std::string&)>& resolve) {
  std::set<std::string> present;
  for (const auto* join : joins) {
    if (!join->brings_agent()) continue;
    present.insert({short_host_name(join->name()), short_host_name(join->host())});
    present.insert(join->addresses().begin(), join->addresses().end());
  }
  const auto is_present = [&](const std::string& word) { return present.contains(short_host_name(word)); };
  std::vector<std::string> unmatched;
  for (const auto& host : roster) {
    if (!is_present(host) && std::ranges::none_of(resolve(host), is_present)) unmatched.push_back(host);
  }
  return unmatched;
}

// Empty unless each has a rank of its own.
std::vector<std::string> missing_ranks(const Joins& joins, size_t expected) {
  std::set<uint32_t> ranks;
  for (const auto* join : joins) {
    if (!join->has_rank() || join->rank() >= expected || !ranks.insert(join->rank()).second) return {};
  }
  std::vector<std::string> missing;
  for (uint32_t rank = 0; rank < expected; ++rank) {
    if (!ranks.contains(rank)) missing.push_back(fmt::format("rank-{}", rank));
  }
  return missing;
}

}  // namespace

Quorum quorum_of(const Joins& joins) {
  if (joins.size() < fewest_expected(joins)) return Quorum::kShort;
  const auto expects_no_more = [&](const v1::Join* join) { return join->most() > 0 && joins.size() >= join->most(); };
  return std::ranges::all_of(joins, expects_no_more) ? Quorum::kFull : Quorum::kOpen;
}

std::vector<std::string> missing_members(const Joins& joins, const std::vector<std::string>& roster,
                                         const std::function<std::vector<std::string>(const std::string&)>& resolve) {
  const size_t expected = fewest_expected(joins);
  if (joins.size() >= expected) return {};
  auto missing = unmatched_in(roster, joins, resolve);
  // A node may stand for several tasks. More names than gaps means that some who came were not recognised.
  if (!missing.empty() && missing.size() <= expected - joins.size()) return missing;
  missing = missing_ranks(joins, expected);
  for (size_t place = joins.size() + missing.size(); place < expected; ++place)
    missing.push_back(fmt::format("peer-{}", place + 1));
  return missing;
}

std::vector<std::string> member_names(const Joins& joins) {
  std::map<std::string, std::set<std::string>> hosts_by_name;
  for (const auto* join : joins) hosts_by_name[join->name()].insert(join->host());
  std::vector<std::string> names;
  for (const auto* join : joins)
    names.push_back(hosts_by_name[join->name()].size() > 1 ? join->name() + "/" + join->host() : join->name());
  return names;
}

std::vector<std::string> unique_names(const std::vector<std::string>& names) {
  const std::set<std::string> given(names.begin(), names.end());
  std::set<std::string> taken;
  std::vector<std::string> unique;
  for (const auto& name : names) {
    std::string free = name;
    for (unsigned copy = 2; taken.contains(free) || (free != name && given.contains(free)); ++copy)
      free = fmt::format("{}-{}", name, copy);
    taken.insert(free);
    unique.push_back(std::move(free));
  }
  return unique;
}

std::vector<v1::Variable> common_variables(const Joins& joins) {
  std::vector<v1::Variable> common(joins.front()->env().begin(), joins.front()->env().end());
  for (const auto* join : joins) {
    if (!join->brings_agent()) continue;
    std::erase_if(common, [&](const v1::Variable& ours) {
      return std::ranges::none_of(join->env(), [&](const v1::Variable& theirs) {
        return theirs.name() == ours.name() && theirs.value() == ours.value();
      });
    });
  }
  return common;
}

}  // namespace muster
