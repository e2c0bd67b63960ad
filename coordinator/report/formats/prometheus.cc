#include "coordinator/report/formats/prometheus.h"

#include <algorithm>
#include <array>
#include <map>

#include "common/numbers.h"
#include "common/text.h"
#include "coordinator/judge/attendance.h"
#include "coordinator/report/formats/gauges.h"
#include "coordinator/report/formats/record_facts.h"

namespace muster {
namespace {

constexpr Gauge kRunInfo{"muster_run_info", "The last run's level, and Muster's release."};
constexpr Gauge kRunVerdict{"muster_run_verdict", "1 for the last run's verdict, and 0 for the others."};
constexpr Gauge kRunStart{"muster_run_start_timestamp_seconds", "When the last run started."};
constexpr Gauge kRunDuration{"muster_run_duration_seconds", "How long the last run took."};
constexpr Gauge kRunNodes{"muster_run_nodes", "The nodes of the last run, by verdict."};
constexpr Gauge kRunFindings{"muster_run_findings", "The findings of the last run, by severity."};
constexpr Gauge kCheckResults{"muster_check_results", "Each check's results in the last run, by status."};
constexpr Gauge kSharedFinding{"muster_shared_finding", "1 for a finding that blames no node."};
constexpr Gauge kSharedRatio{"muster_shared_rate_ratio", "A rail's or the whole job's rate, over the expected one."};
constexpr Gauge kSharedBytes{"muster_shared_rate_bytes_per_second", "A rail's or the whole job's bandwidth."};
constexpr Gauge kSharedLatency{"muster_shared_latency_seconds", "A rail's or the whole job's latency."};
constexpr Gauge kNodeVerdict{"muster_node_verdict", "1 for the node's verdict, and 0 for the others."};
constexpr Gauge kNodeChecked{"muster_node_last_check_timestamp_seconds",
                             "When the node was last checked, or 0 if it never was."};
constexpr Gauge kNodeFinding{"muster_node_finding", "1 for a finding that blames the node."};
constexpr Gauge kNodeUntested{"muster_node_untested", "1 for a node that the last run left out."};
constexpr Gauge kNodeRatio{"muster_node_rate_ratio", "The least of a node's parts' rates, over the expected one."};
constexpr Gauge kNodeBytes{"muster_node_rate_bytes_per_second", "The bandwidth of the node's slowest part."};
constexpr Gauge kNodeFlops{"muster_node_rate_flops", "Floating-point operations a second of the node's slowest GPU."};

constexpr std::array kVerdicts{v1::READY, v1::NOT_READY, v1::INCONCLUSIVE};

void set_verdict(Gauges& gauges, const Gauge& gauge, const std::string& node, v1::Verdict verdict) {
  if (verdict != v1::READY && verdict != v1::NOT_READY) verdict = v1::INCONCLUSIVE;
  for (const auto each : kVerdicts)
    gauges.set(gauge, {{"node", node}, {"verdict", lower(v1::Verdict_Name(each))}}, each == verdict ? 1 : 0);
}

// With no node, the finding blames none. Sentences stay out of the labels, since their figures change with each run.
void set_finding(Gauges& gauges, const std::string& node, const v1::Finding& finding) {
  gauges.set(node.empty() ? kSharedFinding : kNodeFinding,
             {{"node", node},
              {"finding", finding.id()},
              {"component", finding.component()},
              {"severity", lower(v1::Status_Name(finding.severity()))},
              {"action", lower(v1::Action_Name(finding.action()))}},
             1);
}

void set_rates(Gauges& gauges, const v1::Result& result) {
  const bool own = is_of_one_node(result);
  for (const auto& each : result.measurements()) {
    const bool is_latency = !own && each.unit() == "us" && each.name() == "latency";
    if (!is_rate(each) && !is_latency) continue;
    const Labels labels{{own ? "node" : "component", own ? result.nodes(0) : result.component()},
                        {"check", result.check()},
                        {"measurement", each.name()}};
    if (is_latency) gauges.set(kSharedLatency, labels, each.value() / 1e6);
    if (each.unit() == "GB/s") gauges.set(own ? kNodeBytes : kSharedBytes, labels, each.value() * kGiga);
    if (each.unit() == "TFLOP/s" && own) gauges.set(kNodeFlops, labels, each.value() * 1e12);
    if (!is_latency && each.expected() > 0)
      gauges.set(own ? kNodeRatio : kSharedRatio, labels, each.value() / each.expected());
  }
}

void set_counts(Gauges& gauges, const v1::Record& record) {
  const auto set_count = [&](const Gauge& gauge, const Labels& labels, std::ptrdiff_t count) {
    gauges.set(gauge, labels, static_cast<double>(count));
  };
  for (const auto verdict : kVerdicts) {
    set_count(kRunNodes, {{"verdict", lower(v1::Verdict_Name(verdict))}},
              std::ranges::count(record.nodes(), verdict, &v1::Node::verdict));
  }
  for (const auto severity : {v1::FAIL, v1::ERROR, v1::WARN}) {
    set_count(kRunFindings, {{"severity", lower(v1::Status_Name(severity))}},
              std::ranges::count(record.findings(), severity, &v1::Finding::severity));
  }
  std::map<std::string_view, std::map<v1::Status, std::ptrdiff_t>> counts;
  for (const auto& result : record.results()) ++counts[result.check()][result.status()];
  for (auto& [check, by_status] : counts) {
    for (const auto status : {v1::PASS, v1::WARN, v1::FAIL, v1::SKIPPED, v1::ERROR}) {
      set_count(kCheckResults, {{"check", std::string(check)}, {"status", lower(v1::Status_Name(status))}},
                by_status[status]);
    }
  }
}

Gauges gauges_of_run(const v1::Record& record) {
  Gauges gauges;
  if (record.verdict() == v1::VERDICT_UNSPECIFIED) return gauges;
  const auto& inputs = record.inputs();
  gauges.set(kRunInfo, {{"level", lower(v1::Level_Name(inputs.level()))}, {"version", inputs.muster_version()}}, 1);
  set_verdict(gauges, kRunVerdict, "", record.verdict());
  if (const auto start = moment_of(inputs.started())) gauges.set(kRunStart, {}, *start);
  gauges.set(kRunDuration, {}, record.evidence().seconds());
  set_counts(gauges, record);
  for (const auto& finding : record.findings()) {
    if (finding.nodes().empty()) set_finding(gauges, "", finding);
  }
  for (const auto& result : record.results()) set_rates(gauges, result);
  for (const auto& untested : inputs.untested()) gauges.set(kNodeUntested, {{"node", untested.node()}}, 1);
  for (const auto& node : record.nodes()) {
    if (was_skipped_as_busy(record, node)) gauges.set(kNodeUntested, {{"node", node.name()}}, 1);
  }
  return gauges;
}

}  // namespace

std::string prometheus_report(const v1::Record& record) {
  Gauges gauges = gauges_of_run(record);
  const auto start = moment_of(record.inputs().started());
  for (const auto& node : record.nodes()) {
    if (was_skipped_as_busy(record, node)) continue;
    set_verdict(gauges, kNodeVerdict, node.name(), node.verdict());
    if (start && !node.has_absence()) gauges.set(kNodeChecked, {{"node", node.name()}}, *start);
  }
  for (const auto& finding : record.findings()) {
    for (const auto& node : finding.nodes()) set_finding(gauges, node, finding);
  }
  for (const auto& untested : record.inputs().untested())
    gauges.set(kNodeChecked, {{"node", untested.node()}}, moment_of(untested.last_checked()).value_or(0));
  return gauges.text();
}

std::string prometheus_report(const v1::Record& last_run, const v1::Standings& standings,
                              const std::vector<v1::Finding>& shared) {
  Gauges gauges = gauges_of_run(last_run);
  for (const auto& finding : shared) set_finding(gauges, "", finding);
  for (const auto& node : standings.nodes()) {
    set_verdict(gauges, kNodeVerdict, node.node(), node.verdict());
    gauges.set(kNodeChecked, {{"node", node.node()}}, moment_of(node.last_checked()).value_or(0));
    for (const auto& stored : node.verdicts()) {
      if (!stored.expired().empty()) continue;
      for (const auto& finding : stored.findings()) set_finding(gauges, node.node(), finding);
    }
  }
  return gauges.text();
}

}  // namespace muster
