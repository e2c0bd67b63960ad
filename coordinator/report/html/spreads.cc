// Each rate's spread over all parts, against the band in which it is expected.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "common/numbers.h"
#include "common/text.h"
#include "coordinator/checks/rates.h"
#include "coordinator/report/formats/record_facts.h"
#include "coordinator/report/html/pieces.h"
#include "coordinator/report/html/sections.h"

namespace muster {
namespace {

// The axis, as shares of what is expected. What lies beyond it is drawn at its end.
constexpr double kLeastShare = 0.2;
constexpr double kMostShare = 1.3;
constexpr size_t kMostDots = 48;
constexpr size_t kMostSpreads = 80;

struct Reading {
  const v1::Result* result;
  const v1::Measurement* measurement;
  // Of its expected value or, where it has none, of the median.
  double share = 0;
};

struct Spread {
  // Lowest share first.
  std::vector<Reading> readings;
  std::vector<double> values;
  std::vector<double> expected;
  std::set<std::string> references;
};

bool has_reference(const v1::Measurement& measurement) {
  return measurement.expected() > 0 && std::isfinite(measurement.expected());
}

std::vector<Spread> spreads_of(const v1::Record& record) {
  std::vector<Spread> spreads;
  std::map<std::pair<std::string_view, std::string_view>, size_t> places;
  for (const auto& result : record.results()) {
    for (const auto& each : result.measurements()) {
      if (!is_rate(each) || (!has_reference(each) && !each.series().empty())) continue;
      const auto [place, is_new] = places.try_emplace({result.check(), each.name()}, spreads.size());
      auto& spread = is_new ? spreads.emplace_back() : spreads[place->second];
      spread.readings.push_back({&result, &each});
      spread.values.push_back(each.value());
      if (!has_reference(each)) continue;
      spread.expected.push_back(each.expected());
      spread.references.insert(each.reference());
    }
  }
  for (auto& spread : spreads) {
    const double middle = median(spread.values);
    for (auto& [result, measurement, share] : spread.readings) {
      const double reference = has_reference(*measurement) ? measurement->expected() : middle;
      share = reference > 0 && std::isfinite(reference) ? measurement->value() / reference : 1;
    }
    std::ranges::stable_sort(spread.readings, {}, &Reading::share);
  }
  return spreads;
}

// In percent of the plot's width, so that it stretches and its marks do not.
double place_of_share(double share) {
  return 100 * (std::clamp(share, kLeastShare, kMostShare) - kLeastShare) / (kMostShare - kLeastShare);
}

std::string percent_at(double share) { return tenths(place_of_share(share)) + "%"; }

Markup draw_zone(const std::string& style, double from, double to) {
  const std::string width = tenths(place_of_share(to) - place_of_share(from)) + "%";
  return tag_with("rect." + style, {{"x", percent_at(from)}, {"y", "3"}, {"width", width}, {"height", "24"}});
}

Markup draw_tick(const std::string& style, double share) {
  return tag_with("line." + style, {{"x1", percent_at(share)}, {"x2", percent_at(share)}, {"y1", "1"}, {"y2", "29"}});
}

std::string part_of(const v1::Result& result) {
  const std::string who = result.nodes_size() == 1 ? result.nodes(0) : many(result.nodes_size(), "node");
  return std::string(trim(who + " " + result.component()));
}

// A result's status may be for another of its rates, and a check may allow more than the usual margin.
Mark mark_of_reading(const Reading& reading, const Margins& margins) {
  const Mark mark = mark_of(reading.result->status());
  const bool slow = has_reference(*reading.measurement) && 1 - reading.share + 1e-9 >= margins.warn;
  return slow && mark >= Mark::kWarn ? mark : Mark::kPass;
}

// Heights grow with the root of the count, so that one part among thousands still shows.
Markup draw_histogram(const Spread& spread) {
  std::map<int, double> bins;
  double fullest = 1;
  for (const auto& reading : spread.readings)
    fullest = std::max(fullest, ++bins[static_cast<int>(std::lround(place_of_share(reading.share)))]);
  Markup bars;
  for (const auto& [bin, count] : bins) {
    const double height = 3 + 19 * std::sqrt(count / fullest);
    bars += tag_with(
        "rect.bar",
        {{"x", tenths(bin - 0.4) + "%"}, {"y", tenths(27 - height)}, {"width", "0.8%"}, {"height", tenths(height)}});
  }
  return bars;
}

Markup draw_spread_plot(const Spread& spread, const Margins& margins, const std::string& label) {
  Markup plot = draw_zone("track", kLeastShare, kMostShare);
  if (!spread.expected.empty()) {
    plot += markup_of(draw_zone("margin", 1 - margins.fail, 1 - margins.warn),
                      draw_zone("band", 1 - margins.warn, kMostShare), draw_tick("limit", 1 - margins.fail),
                      draw_tick("reference", 1));
  }
  const bool as_dots = spread.readings.size() <= kMostDots;
  if (!as_dots) plot += draw_histogram(spread);
  Markup signs;
  std::set<long> taken;
  for (const auto& reading : spread.readings) {
    const Mark mark = mark_of_reading(reading, margins);
    if (mark == Mark::kPass ? !as_dots : !taken.insert(std::lround(place_of_share(reading.share) / 3)).second) continue;
    const Markup title = tag("title", fmt::format("{}: {} {}", cut_to(part_of(*reading.result), 80),
                                                  rounded(reading.measurement->value()), reading.measurement->unit()));
    if (mark == Mark::kPass) {
      plot += tag_with(
          "circle", {{"cx", percent_at(std::min(reading.share, kMostShare - 0.015))}, {"cy", "15"}, {"r", "4"}}, title);
    } else {
      signs += tag_with("text.flag " + look_of(mark).style, {{"x", percent_at(reading.share)}, {"y", "20"}},
                        look_of(mark).sign, title);
    }
  }
  return tag_with("svg.spread", {{"role", "img"}, {"aria-label", label}}, plot, signs);
}

Markup draw_spread(const v1::Record& record, const Spread& spread) {
  const Reading& lowest = spread.readings.front();
  const Margins margins = margins_for(record.inputs().policy(), lowest.result->check());
  const bool judged = !spread.expected.empty();
  const std::string label =
      fmt::format("{}, from {:.0f}% to {:.0f}% of the {}", many(spread.readings.size(), "part"), 100 * lowest.share,
                  100 * spread.readings.back().share, judged ? "expected rate" : "median");
  const Mark mark = mark_of_reading(lowest, margins);
  return tag("tr", tag_with("th", {{"scope", "row"}}, lowest.measurement->name(), tag("small", lowest.result->check())),
             tag("td.plot", draw_spread_plot(spread, margins, label)),
             tag("td.number", mark == Mark::kPass ? Markup() : sign_of(mark), rounded(lowest.measurement->value()),
                 tag("small", cut_to(part_of(*lowest.result), 32))),
             tag("td.number", rounded(median(spread.values)), tag("small", "of " + with_commas(spread.values.size()))),
             tag("td.number", judged ? rounded(median(spread.expected)) : "–",
                 tag("small", judged ? join(spread.references, ", ") : "not judged")),
             tag("td.whole", lowest.measurement->unit()));
}

Markup draw_share_axis() {
  Markup labels;
  for (const int percent : {40, 60, 80, 100, 120})
    labels += tag_with("text", {{"x", percent_at(percent / 100.0)}, {"y", "12"}}, fmt::format("{}%", percent));
  return tag_with("svg.axis", {{"role", "img"}, {"aria-label", "Share of the expected rate"}}, labels);
}

}  // namespace

Markup draw_spreads(const v1::Record& record) {
  const auto spreads = spreads_of(record);
  if (spreads.empty()) return {};
  Markup rows;
  for (size_t index = 0; index < std::min(spreads.size(), kMostSpreads); ++index)
    rows += draw_spread(record, spreads[index]);
  const Markup head = tag("tr", tag("th", "Rate"), tag("th.plot", draw_share_axis()), tag("th.number", "Slowest"),
                          tag("th.number", "Median"), tag("th.number", "Expected"), tag("th", "Unit"));
  return markup_of(
      tag("p.hint",
          "Every part, as a share of the rate expected of it (the solid line). The band is healthy; left of "
          "it a rate warns, and past the dashed line it fails. With no reference, 100% is the median."),
      scroller("The spread of each rate", tag("table.data spreads", tag("thead", head), tag("tbody", rows))),
      left_out(spreads.size(), kMostSpreads, "rate"));
}

}  // namespace muster
