// Rates over time: over earlier runs, from the history, and over the windows of a soak.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "common/numbers.h"
#include "common/text.h"
#include "coordinator/checks/rates.h"
#include "coordinator/report/formats/record_facts.h"
#include "coordinator/report/html/chart.h"
#include "coordinator/report/html/pieces.h"
#include "coordinator/report/html/sections.h"

namespace muster {
namespace {

constexpr size_t kMostTrendCharts = 24;
constexpr size_t kMostFaintLines = 7;
constexpr size_t kMostTrendPoints = 60;

struct Trend {
  std::string check;
  std::string name;
  std::string unit;
  std::string part;
  // Finite, and two at least.
  std::vector<double> values;
  std::optional<double> reference;
  // Where the time axis starts and ends.
  std::string from;
  std::string to;
  // How much worse the last value is than the reference, or than the first, as a share of that.
  double decay = 0;
};

void add_trend(Trend trend, std::vector<Trend>& trends) {
  std::erase_if(trend.values, [](double value) { return !std::isfinite(value); });
  if (trend.values.size() < 2) return;
  const double start = trend.reference.value_or(trend.values.front());
  const double change = start > 0 ? trend.values.back() / start - 1 : 0;
  trend.decay = trend.unit.ends_with("/s") ? -change : change;  // of memory in use, more is worse
  trends.push_back(std::move(trend));
}

std::vector<Trend> history_trends(const v1::Record& record) {
  if (record.inputs().baselines().empty()) return {};
  using Key = std::tuple<std::string_view, std::string_view, std::string_view, std::string_view>;
  std::map<Key, double> now;
  for (const auto& result : record.results()) {
    if (result.nodes_size() != 1) continue;
    for (const auto& each : result.measurements())
      now[{result.nodes(0), result.check(), result.component(), each.name()}] = each.value();
  }
  std::vector<Trend> trends;
  for (const auto& baseline : record.inputs().baselines()) {
    Trend trend{.check = baseline.check(),
                .name = baseline.measurement(),
                .unit = baseline.unit(),
                .part = std::string(trim(baseline.node() + " " + baseline.component())),
                .values = {baseline.trend().begin(), baseline.trend().end()},
                .from = cut_to(readable_time(baseline.since()), 20),
                .to = "the run before"};
    if (baseline.value() > 0 && std::isfinite(baseline.value())) trend.reference = baseline.value();
    const auto found = now.find({baseline.node(), baseline.check(), baseline.component(), baseline.measurement()});
    if (found != now.end()) {
      trend.values.push_back(found->second);
      trend.to = "this run";
    }
    add_trend(std::move(trend), trends);
  }
  return trends;
}

std::vector<Trend> soak_trends(const v1::Record& record) {
  std::vector<Trend> trends;
  for (const auto& result : record.results()) {
    for (const auto& each : result.measurements()) {
      if (each.series().empty()) continue;
      const std::string who = result.nodes_size() == 1 ? result.nodes(0) : many(result.nodes_size(), "node");
      add_trend({.check = result.check(),
                 .name = each.name(),
                 .unit = each.unit(),
                 .part = std::string(trim(who + " " + result.component())),
                 .values = {each.series().begin(), each.series().end()},
                 .from = "first window",
                 .to = "last window"},
                trends);
    }
  }
  return trends;
}

// Each point is the lowest of the values that it stands for, so that thinning hides no dip.
ChartLine thinned(const std::vector<double>& values) {
  const size_t points = std::min(values.size(), kMostTrendPoints);
  const auto at = [&](size_t point) {
    return values.begin() + static_cast<long>(point * (values.size() - 1) / (points - 1));
  };
  ChartLine line;
  for (size_t point = 0; point < points; ++point) {
    const double value = point + 1 < points ? *std::min_element(at(point), at(point + 1)) : values.back();
    line.push_back({static_cast<double>(point) / static_cast<double>(points - 1), value});
  }
  return line;
}

Markup draw_trend(const Trend& trend, const std::vector<const Trend*>& peers, double margin) {
  const double last = trend.values.back();
  Chart chart{.heading = markup_of(trend.decay >= margin ? tag("span.falls", "▼ ") : Markup(), cut_to(trend.part, 60),
                                   " ", tag("small", trend.check + " " + trend.name)),
              .unit = trend.unit,
              .line = thinned(trend.values),
              .dots = {{1, last, trend.to + ": " + rounded(last)}},
              .ticks = {{0, 0, trend.from}, {1, 0, trend.to}},
              .reference = trend.reference,
              .margin = margin};
  for (const auto* peer : peers) {
    if (peer != &trend && peer->from == trend.from && chart.others.size() < kMostFaintLines)
      chart.others.push_back(thinned(peer->values));
  }
  chart.caption = fmt::format("From {} to {} {}.", rounded(trend.values.front()), rounded(last), trend.unit);
  if (trend.reference) {
    chart.caption +=
        fmt::format(" That is {:.0f}% of its reference, {}.", 100 * last / *trend.reference, rounded(*trend.reference));
  }
  return draw_chart(chart);
}

// The part that fared worst in each rate, and any other that fell past the margin.
Markup draw_trend_charts(const v1::Record& record, const std::string& title, const std::vector<Trend>& trends) {
  if (trends.empty()) return {};
  std::vector<const Trend*> worst_first;
  for (const auto& trend : trends) worst_first.push_back(&trend);
  std::ranges::stable_sort(worst_first, std::greater(), &Trend::decay);
  const auto margin_of = [&](const Trend* trend) { return margins_for(record.inputs().policy(), trend->check).warn; };
  std::map<std::pair<std::string_view, std::string_view>, std::vector<const Trend*>> by_rate;
  std::vector<const Trend*> chosen;
  for (const auto* trend : worst_first) {
    auto& peers = by_rate[{trend->check, trend->name}];
    if (peers.empty() || trend->decay >= margin_of(trend)) chosen.push_back(trend);
    peers.push_back(trend);
  }
  Markup charts;
  for (size_t index = 0; index < std::min(chosen.size(), kMostTrendCharts); ++index) {
    const Trend* trend = chosen[index];
    charts += draw_trend(*trend, by_rate.at({trend->check, trend->name}), margin_of(trend));
  }
  return markup_of(tag("h3", title), tag("div.charts", charts), left_out(chosen.size(), kMostTrendCharts, "chart"));
}

}  // namespace

Markup draw_trends(const v1::Record& record) {
  const Markup charts = markup_of(draw_trend_charts(record, "Over earlier runs", history_trends(record)),
                                  draw_trend_charts(record, "Over the soak", soak_trends(record)));
  if (charts.empty()) return {};
  return markup_of(
      tag("p.hint",
          "For each rate, the part that fared worst, and any other that has worsened by a warning's margin "
          "(▼). Faint lines are the next worst parts."),
      charts);
}

}  // namespace muster
