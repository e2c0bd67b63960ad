#include "coordinator/report/html/chart.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "coordinator/report/html/pieces.h"

namespace muster {
namespace {

constexpr double kPlotLeft = 50;
constexpr double kPlotRight = 348;
constexpr double kPlotTop = 22;
constexpr double kPlotBottom = 166;

bool is_drawable(double value) { return value >= 0 && value < 1e30; }

// The vertical axis, from one round figure to another.
struct Scale {
  double low = 0;
  double high = 1;
  double step = 1;

  double y(double value) const { return kPlotBottom - (kPlotBottom - kPlotTop) * (value - low) / (high - low); }
};

double chart_x(double share) { return kPlotLeft + (kPlotRight - kPlotLeft) * std::clamp(share, 0.0, 1.0); }

Scale scale_of(const Chart& chart) {
  std::vector<double> values;
  const auto add = [&](const ChartLine& line) {
    for (const auto& point : line) values.push_back(point.y);
  };
  add(chart.line);
  add(chart.dots);
  for (const auto& other : chart.others) add(other);
  if (chart.reference) values.insert(values.end(), {*chart.reference, *chart.reference * (1 - chart.margin)});
  std::erase_if(values, [](double value) { return !is_drawable(value); });
  if (values.empty() || std::ranges::max(values) < 1e-12) return {};
  const double most = std::ranges::max(values) * 1.02;
  // A quarter of the rate at least, so that noise does not look like a cliff.
  const double least = chart.from_zero ? 0 : std::min(std::ranges::min(values) * 0.98, most * 0.75);
  const double power = std::pow(10, std::floor(std::log10((most - least) / 5)));
  const double rough = (most - least) / 5 / power;
  const double step = power * (rough <= 1 ? 1 : rough <= 2 ? 2 : rough <= 5 ? 5 : 10);
  return {step * std::floor(least / step), step * std::ceil(most / step), step};
}

Markup draw_level(const std::string& style, double y) {
  return tag_with("path." + style, {{"d", fmt::format("M{} {}H{}", kPlotLeft, tenths(y), kPlotRight)}});
}

Markup draw_axes(const Chart& chart, const Scale& scale) {
  Markup axes = tag_with("text", {{"x", "4"}, {"y", "11"}}, chart.unit);
  for (long index = 0; index <= std::lround((scale.high - scale.low) / scale.step); ++index) {
    const double value = scale.low + scale.step * static_cast<double>(index);
    axes += draw_level("rule", scale.y(value));
    axes += tag_with("text.end", {{"x", tenths(kPlotLeft - 6)}, {"y", tenths(scale.y(value) + 4)}},
                     fmt::format("{:g}", value));
  }
  for (const auto& tick : chart.ticks) {
    const char* name = tick.x < 0.05 ? "text" : tick.x > 0.95 ? "text.end" : "text.middle";
    axes += tag_with(name, {{"x", tenths(chart_x(tick.x))}, {"y", tenths(kPlotBottom + 17)}}, tick.title);
  }
  return axes;
}

Markup draw_reference(const Chart& chart, const Scale& scale) {
  if (!chart.reference || !is_drawable(*chart.reference)) return {};
  const double floor = std::min(scale.y(*chart.reference * (1 - chart.margin)), kPlotBottom);
  const std::string band = fmt::format("M{0} {1}H{2}V{3}H{0}z", kPlotLeft, kPlotTop, kPlotRight, tenths(floor));
  return markup_of(tag_with("path.band", {{"d", band}}), draw_level("reference", scale.y(*chart.reference)));
}

Markup draw_line(const std::string& style, const ChartLine& line, const Scale& scale) {
  std::string path;
  for (const auto& point : line) {
    if (!is_drawable(point.y)) continue;
    path += fmt::format("{}{} {}", path.empty() ? 'M' : 'L', tenths(chart_x(point.x)), tenths(scale.y(point.y)));
  }
  return path.empty() ? Markup() : tag_with("path." + style, {{"d", path}});
}

}  // namespace

Markup draw_chart(const Chart& chart) {
  const Scale scale = scale_of(chart);
  Markup picture = markup_of(draw_reference(chart, scale), draw_axes(chart, scale));
  for (const auto& other : chart.others) picture += draw_line("other", other, scale);
  picture += draw_line(chart.line_is_model ? "line model" : "line", chart.line, scale);
  for (const auto& dot : chart.dots) {
    if (!is_drawable(dot.y)) continue;
    picture += tag_with("circle", {{"cx", tenths(chart_x(dot.x))}, {"cy", tenths(scale.y(dot.y))}, {"r", "3.5"}},
                        tag("title", dot.title));
  }
  return tag("figure.chart", tag("h3", chart.heading),
             tag_with("svg", {{"viewBox", "0 0 360 190"}, {"role", "img"}, {"aria-label", chart.caption}}, picture),
             tag("figcaption.hint", chart.caption));
}

}  // namespace muster
