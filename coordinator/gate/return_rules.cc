#include "coordinator/gate/return_rules.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/text.h"
#include "coordinator/gate/ruling.h"
#include "coordinator/judge/attendance.h"

namespace muster {
namespace {

// A FAIL that has merely expired is no pass, and a link that has gone from a FAIL to a WARN is not mended.
bool still_troubled(const v1::StoredVerdict& verdict, const DrainReason& reason) {
  return verdict.status() == v1::FAIL || verdict.status() == v1::ERROR ||
         std::ranges::any_of(verdict.findings(), [&](const v1::Finding& finding) {
           return finding.id() == reason.finding_id && finding.waiver().empty();
         });
}

bool is_pass_since(const v1::StoredVerdict& verdict, v1::Level level, const std::string& time) {
  return (verdict.status() == v1::PASS || verdict.status() == v1::WARN) && verdict.expired().empty() &&
         verdict.level() >= level && verdict.checked() > time;
}

}  // namespace

std::string why_it_stays_drained(const SlurmNode& node, const DrainReason& reason, const v1::NodeStanding& standing) {
  if (is_wrong_value(reason.finding_id)) return "it gave a wrong value, so only an operator may resume it";
  if (!node.only_drained()) return "it is down, or about to reboot";
  if (node.reason_given.empty()) return "Slurm does not say when it was drained";
  if (const auto faults = stored_faults(standing); !faults.empty()) return faults.front().finding.summary();
  for (const auto& [check, level] : reason.checks) {
    bool passed = false;
    for (const auto& verdict : standing.verdicts()) {
      // An agent that answers has no verdict of its own.
      if (verdict.check() != check && check != kAttendanceCheck) continue;
      if (verdict.check() == check && still_troubled(verdict, reason)) return check + " has not passed";
      passed = passed || is_pass_since(verdict, level, node.reason_given);
    }
    if (!passed) return fmt::format("{} has not passed at {} since the drain", check, lower(v1::Level_Name(level)));
  }
  if (reason.finding_id.starts_with("gpu.") && !had_gpus(standing, node.gpus.value_or(0)))
    return "it was checked with fewer GPUs than Slurm counts";
  return "";
}

std::optional<NodeFault> wrong_value_since_drain(const v1::NodeStanding& standing, const v1::Past& past) {
  NodeFaults faults = stored_faults(standing);
  for (const auto& event : past.events()) {
    for (const auto& finding : event.findings()) faults.push_back({.finding = finding});
  }
  for (const auto& fault : those_that_drain(faults)) {
    if (is_wrong_value(fault.finding.id())) return fault;
  }
  return std::nullopt;
}

}  // namespace muster
