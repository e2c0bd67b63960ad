#include "coordinator/serve/periodic_plan.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "common/text.h"
#include "coordinator/checks/check.h"
#include "coordinator/gate/faults.h"
#include "coordinator/gate/ruling.h"
#include "coordinator/judge/judge.h"
#include "coordinator/judge/verdict.h"

namespace muster {
namespace {

// Enough to tell a slow end from its partners.
constexpr size_t kRecheckPartners = 3;

using FailedChecks = std::map<std::string, v1::Level>;

// The history forgets a failure that a reboot has expired, and then the drain's reason still names it.
FailedChecks failed_checks(const v1::NodeStanding& standing, const std::string& reason) {
  FailedChecks failed;
  const auto words = split(lower(reason), " ,;:()[]@/");
  const bool thorough = std::ranges::count(words, "standard") > 0;
  for (const auto& word : words) {
    if (find_check(word) != nullptr) failed[word] = thorough ? v1::STANDARD : v1::QUICK;
  }
  for (const auto& verdict : standing.verdicts()) {
    // How long a soak should last is for an operator to say.
    if (verdict.status() != v1::FAIL || verdict.level() == v1::SOAK || find_check(verdict.check()) == nullptr) continue;
    auto& level = failed[std::string(verdict.check())];
    level = std::max(level, verdict.level());
  }
  return failed;
}

bool has_wrong_value(const v1::NodeStanding& standing) {
  return std::ranges::any_of(those_that_drain(stored_faults(standing)),
                             [](const NodeFault& fault) { return is_wrong_value(fault.finding.id()); });
}

}  // namespace

PeriodicPlan plan_periodic_run(const RosterNodes& members, const v1::Standings& standings, const Occupancy& occupancy,
                               const std::function<bool(const std::string&)>& is_claimed, size_t most_nodes) {
  std::vector<std::string> reasons;
  std::vector<int> idle;
  for (const auto& member : members) {
    std::string reason = occupancy.why_taken(member.name);
    if (reason.empty()) reason = is_claimed(member.name) ? "a job or a caller has just asked for it" : member.trouble;
    const auto index = static_cast<int>(reasons.size());
    // Such a fault comes and goes, and a pass would erase it before any gate had acted on it.
    if (reason.empty() && !occupancy.drained.contains(member.name) && has_wrong_value(standings.nodes(index)))
      reason = "it gave a wrong value, and is not drained";
    if (reason.empty()) idle.push_back(index);
    reasons.push_back(std::move(reason));
  }
  PeriodicPlan plan;
  std::ranges::stable_sort(idle, {},
                           [&](int index) { return std::string_view(standings.nodes(index).last_checked()); });
  for (size_t place = most_nodes; place < idle.size(); ++place) reasons[idle[place]] = kLeftForLater;
  for (size_t index = 0; index < members.size(); ++index) {
    if (reasons[index].empty()) {
      plan.nodes.push_back(members[index]);
      continue;
    }
    auto& untested = *plan.untested.Add();
    untested.set_node(members[index].name);
    untested.set_reason(reasons[index]);
    untested.set_last_checked(standings.nodes(static_cast<int>(index)).last_checked());
  }
  return plan;
}

std::optional<Recheck> plan_recheck(const RosterNodes& idle, const v1::Standings& standings, const Occupancy& occupancy,
                                    const v1::Inputs& regular) {
  std::unordered_map<std::string_view, const v1::NodeStanding*> standing_of;
  for (const auto& standing : standings.nodes()) standing_of[standing.node()] = &standing;
  Recheck recheck;
  std::set<std::string> checks;
  RosterNodes partners;
  for (const auto& member : idle) {
    const v1::NodeStanding& standing = *standing_of.at(member.name);
    const auto drain = occupancy.drained.find(member.name);
    if (drain == occupancy.drained.end()) {
      if (partners.size() < kRecheckPartners && standing.verdict() != v1::NOT_READY) partners.push_back(member);
      continue;
    }
    FailedChecks failed = failed_checks(standing, drain->second);
    std::erase_if(failed, [&](const auto& each) {
      return each.second <= regular.level() && std::ranges::count(regular.checks(), each.first) > 0;
    });
    if (!failed.empty()) recheck.nodes.push_back(member);
    for (const auto& [check, level] : failed) {
      checks.insert(check);
      recheck.level = std::max(recheck.level, level);
    }
  }
  if (recheck.nodes.empty()) return std::nullopt;
  recheck.nodes.insert(recheck.nodes.end(), partners.begin(), partners.end());
  recheck.checks.assign(checks.begin(), checks.end());
  return recheck;
}

void keep_only_nodes(const std::set<std::string>& changed, v1::Record& record) {
  const auto keep = [&](auto& all, auto node_of) {
    const auto is_other = [&](const auto& each) { return !changed.contains(std::string(node_of(each))); };
    all.erase(std::remove_if(all.begin(), all.end(), is_other), all.end());
  };
  keep(*record.mutable_nodes(), [](const v1::Node& node) { return node.name(); });
  keep(*record.mutable_evidence()->mutable_trials(), [](const v1::Trial& trial) { return trial.task().node(); });
  record.mutable_inputs()->clear_untested();
  judge(record);
  record.set_summary(count_of(changed.size(), "node") + " rebooted or changed; nothing was checked");
}

bool keep_only_wrong_values(v1::Record& record) {
  record.mutable_evidence()->set_complete(false);
  judge(record);
  const auto is_other = [](const v1::Finding& finding) {
    return finding.action() != v1::DRAIN || !is_wrong_value(finding.id());
  };
  auto& findings = *record.mutable_findings();
  findings.erase(std::remove_if(findings.begin(), findings.end(), is_other), findings.end());
  record.clear_results();
  give_verdicts({}, record);
  return !findings.empty();
}

}  // namespace muster
