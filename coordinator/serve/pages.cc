#include "coordinator/serve/pages.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <set>

#include "coordinator/report/formats/gauges.h"
#include "coordinator/report/formats/prometheus.h"
#include "coordinator/report/html/html_report.h"
#include "coordinator/serve/runner.h"

namespace muster {
namespace {

constexpr Gauge kPeriodGauge{"muster_serve_period_seconds", "The pause between periodic runs, or 0 without any."};
constexpr Gauge kPairTurnGauge{"muster_serve_pair_turn", "How many periodic runs the history has seen."};
constexpr Gauge kGivenWayGauge{"muster_serve_runs_given_way", "The periodic runs that gave way since the start."};
constexpr Gauge kTroubleGauge{"muster_serve_trouble", "1 while the last try at a periodic run stored nothing."};
constexpr Gauge kSilentGauge{"muster_serve_agent_silent", "1 for a node whose agent missed the last roll call."};

HttpReply text_reply(int status, const std::string& line) {
  return {status, "text/plain; charset=utf-8", std::make_shared<std::string>(line + "\n")};
}

HttpReply page_reply(const v1::Record& record) {
  return {200, "text/html; charset=utf-8", std::make_shared<std::string>(html_report(record))};
}

}  // namespace

HttpReply Pages::get(const std::string& path) {
  constexpr std::string_view kRuns = "/runs/";
  try {
    if (path == "/healthz") return text_reply(200, "ok");
    const std::lock_guard lock(mutex_);
    if (path == "/") return front_page();
    if (path == "/metrics") return metrics();
    if (path.starts_with(kRuns) && path.size() > kRuns.size()) return page_of_run(path.substr(kRuns.size()));
    return text_reply(404, "There are /, /runs/ID, /metrics and /healthz.");
  } catch (const std::exception& error) {
    return text_reply(path.starts_with(kRuns) ? 404 : 500, error.what());
  }
}

void Pages::load_latest_run() {
  station_.use_history([&](History& history) {
    const std::string id = history.recall(kLatestRunKey);
    if (id == latest_id_ && !id.empty()) return;
    // A record that was too large to keep, or has made room, leaves the newest that there is.
    auto record = history.record(id);
    latest_ = std::move(record ? record : history.record("")).value_or(v1::Record());
    latest_id_ = id;
  });
}

// A gate's run on a few nodes does not clear a fault of the fabric.
void Pages::load_periodic_findings() {
  station_.use_history([&](History& history) {
    const std::string id = history.recall(kLatestPeriodicRunKey);
    if (id == periodic_id_ || id.empty()) return;
    const v1::Record record = history.record(id).value_or(v1::Record());
    periodic_findings_.clear();
    std::ranges::copy_if(record.findings(), std::back_inserter(periodic_findings_),
                         [](const v1::Finding& finding) { return finding.nodes().empty(); });
    periodic_id_ = id;
  });
}

// The latest run may be a job's, on a few nodes, so the page lists all others as they stand now.
HttpReply Pages::front_page() {
  load_latest_run();
  if (!latest_.has_inputs()) return text_reply(200, "No run is stored yet.");
  std::set<std::string_view> covered;
  for (const auto& node : latest_.nodes()) covered.insert(node.name());
  const v1::Schedule schedule = station_.schedule();
  std::map<std::string_view, std::string_view> reasons;
  for (const auto& each : schedule.untested()) reasons[each.node()] = each.reason();

  v1::Inputs others;
  const v1::Standings standings = station_.standings({});
  for (const auto& node : standings.nodes()) {
    if (covered.contains(node.node())) continue;
    auto& untested = *others.add_untested();
    untested.set_node(node.node());
    untested.set_reason(
        std::string(reasons.contains(node.node()) ? reasons[node.node()] : "it was not part of this run"));
    untested.set_last_checked(node.last_checked());
  }
  if (std::string key = std::string(latest_.inputs().run_id()) + others.SerializeAsString(); key != front_page_key_) {
    *latest_.mutable_inputs()->mutable_untested() = others.untested();
    front_page_ = page_reply(latest_);
    front_page_key_ = std::move(key);
  }
  return front_page_;
}

HttpReply Pages::page_of_run(const std::string& run_id) {
  std::optional<v1::Record> record;
  station_.use_history([&](History& history) { record = history.record(run_id); });
  return record ? page_reply(*record) : text_reply(404, "The history has no record of such a run.");
}

HttpReply Pages::metrics() {
  load_latest_run();
  const v1::Schedule schedule = station_.schedule();
  if (schedule.every_s() > 0) load_periodic_findings();
  *latest_.mutable_inputs()->mutable_untested() = schedule.untested();
  Gauges own;
  own.set(kPeriodGauge, {}, schedule.every_s());
  own.set(kPairTurnGauge, {}, schedule.pair_turn());
  own.set(kGivenWayGauge, {}, schedule.runs_given_way());
  own.set(kTroubleGauge, {}, schedule.trouble().empty() ? 0 : 1);
  for (const auto& node : station_.silent_nodes()) own.set(kSilentGauge, {{"node", node}}, 1);
  const std::string text = prometheus_report(latest_, station_.standings({}), periodic_findings_) + own.text();
  return {200, kPrometheusContentType, std::make_shared<std::string>(text)};
}

}  // namespace muster
