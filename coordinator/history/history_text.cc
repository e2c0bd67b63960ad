#include "coordinator/history/history_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "common/text.h"
#include "coordinator/history/timestamps.h"
#include "coordinator/inputs/host_list.h"
#include "coordinator/report/layout.h"

namespace muster {
namespace {

constexpr int kFewRates = 24;
constexpr int kChangesShown = 12;

std::string short_id(const std::string& run_id) { return printable(run_id.substr(0, 8)); }

// 2026-03-01 14:00:00
std::string short_time(const std::string& timestamp) {
  std::string time = printable(timestamp.substr(0, 19));
  std::ranges::replace(time, 'T', ' ');
  return time;
}

std::string runs_text(const v1::Past& past) {
  if (past.runs().empty()) return "No run is stored for that.\n";
  std::vector<Row> rows{{"run", "started (UTC)", "level", "verdict", ""}};
  for (const auto& run : past.runs()) {
    rows.push_back({short_id(run.run_id()), short_time(run.started()), lower(v1::Level_Name(run.level())),
                    std::string(v1::Verdict_Name(run.verdict())), printable(run.summary())});
  }
  return draw_table(rows, "lllll");
}

std::string why_text(const v1::NodeStanding& standing) {
  for (const auto& verdict : standing.verdicts()) {
    if (verdict.status() != v1::FAIL || !verdict.expired().empty() || verdict.findings().empty()) continue;
    return printable(fmt::format("{} [{}]", verdict.findings(0).summary(), verdict.findings(0).id()));
  }
  return printable(standing.reason());
}

// Nodes that stand alike share a row.
std::string standings_text(const v1::Past& past, int64_t now) {
  std::map<Row, std::vector<std::string>, std::greater<>> alike;
  for (const auto& standing : past.standings()) {
    const std::string checked =
        standing.last_checked().empty()
            ? "never"
            : age_text(static_cast<double>(now - unix_seconds(standing.last_checked()))) + " ago";
    alike[{std::string(v1::Verdict_Name(standing.verdict())), checked, why_text(standing)}].push_back(standing.node());
  }
  std::vector<Row> rows{{"nodes", "verdict", "checked", ""}};
  for (const auto& [row, nodes] : alike) rows.push_back({printable(fold_host_names(nodes)), row[0], row[1], row[2]});
  return alike.empty() ? "" : "\n" + draw_table(rows, "llll");
}

// From half of the highest value up, so that noise looks flat.
std::string sparkline(const v1::Baseline& baseline) {
  static constexpr std::array<std::string_view, 8> kBars{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  const double top = baseline.trend().empty() ? 0 : std::ranges::max(baseline.trend());
  std::string line;
  for (const float value : baseline.trend()) {
    const double height = top > 0 && std::isfinite(value / top) ? std::clamp(2 * value / top - 1, 0.0, 1.0) : 0;
    line += kBars.at(std::lround(height * (kBars.size() - 1)));
  }
  return line;
}

std::string rate_name(const v1::RateHistory& rate) {
  const auto& part = rate.baseline();
  return printable(fmt::format("{}{}{} {}{}", part.component(), part.component().empty() ? "" : " ", part.check(),
                               part.measurement(), rate.level() > v1::QUICK ? " (standard)" : ""));
}

std::string rates_text(const v1::Past& past, bool all_rates) {
  std::vector<Row> rows{{"node", "rate", "latest", "usual", "unit", "slow since", "trend"}};
  for (const auto& rate : past.rates()) {
    if (rate.slow_since().empty() && !all_rates && past.rates_size() > kFewRates) continue;
    const auto& part = rate.baseline();
    rows.push_back({printable(part.node()), rate_name(rate), rounded(rate.latest()),
                    part.has_value() ? rounded(part.value()) : "-", printable(part.unit()),
                    rate.slow_since().empty() ? "-" : short_time(rate.slow_since()), sparkline(part)});
  }
  const size_t left_out = past.rates_size() + 1 - rows.size();
  return (rows.size() > 1 ? "\n" + draw_table(rows, "llrrlll") : "") +
         (left_out > 0 ? fmt::format("\nNot slow, and listed with --all: {}.\n", count_of(left_out, "rate")) : "");
}

std::string event_lines(const v1::NodeEvent& event) {
  std::string lines = event.rebooted() ? "  rebooted\n" : "";
  for (int each = 0; each < std::min(event.changes_size(), kChangesShown); ++each) {
    const auto& change = event.changes(each);
    lines +=
        fmt::format("  changed  {}\n", printable(change.trait() + ": " + change.before() + " -> " + change.after()));
  }
  if (event.changes_size() > kChangesShown) {
    lines += fmt::format("  and more: muster diff {0}@{1} {0}@{2}\n", printable(event.node()),
                         short_id(event.earlier_run_id()), short_id(event.run_id()));
  }
  for (const auto& finding : event.findings()) {
    lines += fmt::format("  {:<7}  {} [{}]\n", v1::Status_Name(finding.severity()), printable(finding.summary()),
                         printable(finding.id()));
  }
  for (const auto& cleared : event.cleared()) lines += fmt::format("  cleared  {}\n", printable(cleared));
  return lines;
}

// The run in which a rate became slow is told with what else happened in it.
std::string events_text(const v1::Past& past) {
  std::map<std::array<std::string, 3>, std::string> by_run;
  for (const auto& event : past.events()) by_run[{event.node(), event.started(), event.run_id()}] = event_lines(event);
  for (const auto& rate : past.rates()) {
    if (!rate.slow_since().empty()) {
      by_run[{rate.baseline().node(), rate.slow_since(), rate.slow_since_run_id()}] +=
          fmt::format("  slow     {}, ever since\n", rate_name(rate));
    }
  }
  std::string text;
  for (const auto& [run, lines] : by_run)
    text += fmt::format("\n{}, {}, run {}\n{}", printable(run[0]), short_time(run[1]), short_id(run[2]), lines);
  return text;
}

}  // namespace

std::string history_text(const v1::Past& past, bool all_rates, int64_t now) {
  return runs_text(past) + standings_text(past, now) + rates_text(past, all_rates) + events_text(past);
}

}  // namespace muster
