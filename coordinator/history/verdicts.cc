#include "coordinator/history/verdicts.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "common/text.h"
#include "coordinator/checks/gpu/selection.h"
#include "coordinator/checks/rdma/expected_rdma.h"
#include "coordinator/history/timestamps.h"
#include "coordinator/judge/attendance.h"
#include "coordinator/judge/blame.h"

namespace muster {
namespace {

// By component.
using FreshVerdicts = std::map<std::string, v1::KeptVerdict>;

// To show a fault that is found by comparison.
constexpr uint32_t kEnoughNodes = 8;

bool is_gpu_collective(const std::string& check) { return check.starts_with("nccl.") || check.starts_with("amp."); }

v1::VerdictScope scope_of(const NodeRun& own, const std::string& check) {
  v1::VerdictScope scope;
  scope.set_shared(own.shared);
  const auto& gpus = own.node.fingerprint().gpus();
  const bool narrowed = !select_gpus(own.run, own.node).source.empty() && gpus.empty();
  if ((check.starts_with("gpu.") || is_gpu_collective(check)) &&
      (narrowed || std::ssize(own.free_gpus) < gpus.size())) {
    scope.set_some_gpus(true);
    scope.mutable_gpus()->Add(own.free_gpus.begin(), own.free_gpus.end());
  }
  if (uses_rails(check)) {
    scope.set_rails(join(own.run.inputs().rails(), ","));
    scope.set_alone(own.run.live_nodes().size() < 2);
  }
  return scope;
}

bool covers(const v1::VerdictScope& wide, const v1::VerdictScope& narrow) {
  const auto is_in_wide = [&](uint32_t gpu) { return std::ranges::count(wide.gpus(), gpu) > 0; };
  return (!wide.some_gpus() || (narrow.some_gpus() && std::ranges::all_of(narrow.gpus(), is_in_wide))) &&
         (wide.rails().empty() || wide.rails() == narrow.rails()) && (!wide.alone() || narrow.alone()) &&
         (!wide.shared() || narrow.shared());
}

// A result's status is of all its nodes. A fault that is not this node's leaves it ready, or in doubt.
v1::Status status_for_node(const v1::Result& result, const v1::Node& node) {
  if (gravity(result.status()) < gravity(v1::WARN)) return result.status();
  return result.status() == v1::WARN || node.verdict() == v1::READY ? v1::PASS : v1::ERROR;
}

std::string machine_kind(const v1::Node& node) {
  const auto& facts = node.fingerprint();
  return fmt::format("{}/{}", facts.cpu().model(), std::max(facts.gpus_size(), facts.pci_gpus_size()));
}

std::map<std::string, uint32_t> count_machine_kinds(const RunView& run) {
  std::map<std::string, uint32_t> counts;
  for (const auto* node : run.nodes()) ++counts[machine_kind(*node)];
  return counts;
}

ExpectedRdma expected_rdma_of(const RunView& run) { return ExpectedRdma(run.policy()); }

// No policy speaks of a PCIe link.
bool policy_judges_ports(const NodeRun& own, const v1::StoredVerdict& verdict) {
  if (std::ranges::count(verdict.findings(), "net.rdma_pcie_slow", &v1::Finding::id) > 0) return false;
  return std::ranges::any_of(own.run.remembered(expected_rdma_of).of_node(own.node), [&](const v1::ExpectedRdma* row) {
    return verdict.check() == "net.rdma_rates" ? row->has_rate_gbit()
                                               : !row->ports().empty() || row->active_ports() > 0;
  });
}

void note_ports(const NodeRun& own, const std::string& check, v1::KeptVerdict& kept) {
  const auto found = own.checks.find(check);
  if ((check != "net.rdma_ports" && check != "net.rdma_rates") || found == own.checks.end()) return;
  for (const auto* result : found->second.results) {
    for (const auto& figure : result->measurements()) kept.set_ports_total(kept.ports_total() + figure.value());
  }
  if (kept.verdict().status() == v1::FAIL && policy_judges_ports(own, kept.verdict())) return;  // needs no peers
  const auto& kinds = own.run.remembered(count_machine_kinds);
  if (const auto kind = kinds.find(machine_kind(own.node)); kind != kinds.end()) kept.set_like_nodes(kind->second);
}

FreshVerdicts verdicts_of(const NodeRun& own, const std::string& check, const v1::VerdictScope& scope) {
  FreshVerdicts fresh;
  const auto raise = [&](const std::string& component, v1::Status status) -> v1::KeptVerdict& {
    auto& kept = fresh[component];
    if (gravity(status) > gravity(kept.verdict().status())) kept.mutable_verdict()->set_status(status);
    return kept;
  };
  if (const auto found = own.checks.find(check); found != own.checks.end()) {
    for (const auto* result : found->second.results) {
      auto& kept = raise(result->component(), status_for_node(*result, own.node));
      for (const auto& rate : result->measurements()) {
        if (rate.has_expected()) kept.set_compared(true);
        if (!uses_rails(check) || rate.reference() != "peers") continue;
        kept.set_peers_rate(std::max(kept.peers_rate(), rate.expected()));
        kept.set_run_nodes(own.run.live_nodes().size());
      }
    }
    for (const auto& finding : found->second.findings)
      *raise(finding.component(), finding.severity()).mutable_verdict()->add_findings() = finding;
  } else if (check != kAttendanceCheck && !own.node.has_absence()) {
    raise("", v1::SKIPPED);
  }
  for (auto& [component, kept] : fresh) {
    auto& verdict = *kept.mutable_verdict();
    verdict.set_check(check);
    verdict.set_component(component);
    verdict.set_level(own.run.inputs().level());
    verdict.set_checked(timestamp_of(own.ended));
    verdict.set_run_id(own.run.inputs().run_id());
    *kept.mutable_scope() = scope;
    note_ports(own, check, kept);
    if (const auto gpu = parse_number<uint32_t>(component.starts_with("GPU ") ? component.substr(4) : "")) {
      kept.mutable_scope()->set_some_gpus(true);
      kept.mutable_scope()->clear_gpus();
      kept.mutable_scope()->add_gpus(*gpu);
    }
  }
  // What an interrupted run did not get to says nothing of the node.
  if (!own.record.evidence().complete())
    std::erase_if(fresh, [](const auto& each) { return !was_measured(each.second.verdict().status()); });
  return fresh;
}

// In a run of few nodes, a slow link can hold every pair back, and so be as fast as its peers.
bool may_have_set_the_pace(const v1::KeptVerdict& fresh, const v1::KeptVerdict& failure) {
  constexpr double kLeastShare = 0.9;
  return fresh.peers_rate() > 0 && fresh.peers_rate() < kLeastShare * failure.peers_rate() &&
         fresh.run_nodes() < std::min(failure.run_nodes(), kEnoughNodes);
}

// A missing or slow port shows only beside better nodes, so a pass without them counts only if the node has gained.
bool lacks_same_ports(const v1::KeptVerdict& fresh, const v1::KeptVerdict& failure) {
  const auto drains = [](const v1::Finding& finding) { return finding.action() == v1::DRAIN; };
  return std::ranges::any_of(failure.verdict().findings(), drains) && fresh.ports_total() <= failure.ports_total() &&
         fresh.like_nodes() < std::min(failure.like_nodes(), kEnoughNodes);
}

bool retests_failure(const v1::KeptVerdict& fresh, const v1::KeptVerdict& failure) {
  if (fresh.verdict().status() == v1::FAIL) return true;
  return was_measured(fresh.verdict().status()) && (fresh.compared() || !failure.compared()) &&
         !may_have_set_the_pace(fresh, failure);
}

// For two verdicts on the same part.
bool outdates(const v1::KeptVerdict& fresh, const v1::KeptVerdict& old) {
  const v1::Status now = fresh.verdict().status();
  const v1::Status before = old.verdict().status();
  if (now == v1::FAIL && before != v1::FAIL) return true;
  if (!covers(fresh.scope(), old.scope())) return false;
  if (!was_measured(before) && before != v1::SKIPPED) return true;
  if (fresh.verdict().level() < old.verdict().level()) return false;
  if (before == v1::FAIL) return retests_failure(fresh, old);
  return (now != v1::SKIPPED || before == v1::SKIPPED) && fresh.scope().rails() == old.scope().rails();
}

// For a verdict on a part that the run does not name, as a GPU is not named once it is no longer missing.
bool outdates_unnamed(const FreshVerdicts& fresh, const v1::VerdictScope& scope, const v1::KeptVerdict& old) {
  const auto has = [&](v1::Status status) {
    return std::ranges::any_of(fresh, [&](const auto& each) { return each.second.verdict().status() == status; });
  };
  if (!covers(scope, old.scope())) return false;
  if (old.verdict().status() == v1::ERROR) return true;
  if (fresh.begin()->second.verdict().level() < old.verdict().level()) return false;
  return old.verdict().status() == v1::SKIPPED ||
         ((has(v1::PASS) || has(v1::WARN) || has(v1::FAIL)) && !has(v1::ERROR));
}

void keep_check(const NodeRun& own, const std::string& check, v1::KeptNode& kept) {
  const v1::VerdictScope scope = scope_of(own, check);
  FreshVerdicts fresh = verdicts_of(own, check, scope);
  const auto is_outdated = [&](const v1::KeptVerdict& old) {
    if (old.verdict().check() != check) return false;
    if (check == kAttendanceCheck) return own.record.evidence().complete();
    if (fresh.empty()) return false;
    const auto same_part = fresh.find(old.verdict().component());
    const bool fails_again = same_part != fresh.end() && same_part->second.verdict().status() == v1::FAIL;
    if (!fails_again && lacks_same_ports(fresh.begin()->second, old)) return false;
    if (!old.verdict().expired().empty()) {
      // An expired failure still keeps its node drained, until its part is tested again.
      return old.verdict().status() != v1::FAIL ||
             (covers(scope, old.scope()) && (same_part == fresh.end() || retests_failure(same_part->second, old)));
    }
    return same_part != fresh.end() ? outdates(same_part->second, old) : outdates_unnamed(fresh, scope, old);
  };
  auto& verdicts = *kept.mutable_verdicts();
  verdicts.erase(std::remove_if(verdicts.begin(), verdicts.end(), is_outdated), verdicts.end());
  for (auto& [component, verdict] : fresh) *verdicts.Add() = std::move(verdict);
}

// By id and component.
std::map<std::pair<std::string, std::string>, v1::Finding> kept_findings(const v1::KeptNode& kept) {
  std::map<std::pair<std::string, std::string>, v1::Finding> all;
  for (const auto& each : kept.verdicts()) {
    for (const auto& finding : each.verdict().findings()) all[{finding.id(), finding.component()}] = finding;
  }
  return all;
}

}  // namespace

bool uses_rails(const std::string& check) {
  return check.starts_with("net.") || check.starts_with("mpi.") || is_gpu_collective(check);
}

void keep_verdicts(const NodeRun& own, v1::KeptNode& kept, v1::NodeEvent& event) {
  const auto before = kept_findings(kept);
  keep_check(own, kAttendanceCheck, kept);
  for (const auto& check : own.run.inputs().checks()) {
    // A launch line is one job's, and says nothing of the node to the next.
    if (!check.starts_with("launch.")) keep_check(own, check, kept);
  }
  const auto after = kept_findings(kept);
  for (const auto& [key, finding] : after) {
    const auto known = before.find(key);
    if (known == before.end() || known->second.severity() != finding.severity()) *event.add_findings() = finding;
  }
  for (const auto& [key, finding] : before) {
    if (!after.contains(key)) event.add_cleared(key.first + (key.second.empty() ? "" : " on " + key.second));
  }
}

}  // namespace muster
