// The whole-job all-reduce's bandwidth against the size of its message.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "common/numbers.h"
#include "common/text.h"
#include "coordinator/checks/collective/allreduce.h"
#include "coordinator/checks/rates.h"
#include "coordinator/report/html/chart.h"
#include "coordinator/report/html/pieces.h"
#include "coordinator/report/html/sections.h"

namespace muster {
namespace {

std::string readable_size(double bytes) {
  constexpr std::array kUnits{"B", "KiB", "MiB", "GiB"};
  const double power = std::clamp(std::floor(std::log2(bytes) / 10), 0.0, 3.0);
  return fmt::format("{:.4g} {}", bytes / std::exp2(10 * power), kUnits.at(static_cast<size_t>(power)));
}

const v1::Measurement* measurement_named(const v1::Result& result, std::string_view name) {
  const auto has_name = [&](const v1::Measurement& each) { return each.name() == name; };
  const auto found = std::find_if(result.measurements().begin(), result.measurements().end(), has_name);
  return found == result.measurements().end() ? nullptr : &*found;
}

// Rank 0's account of the fastest attempt over that many ranks, which is the one that the result has.
std::optional<v1::AllReduceSample> judged_sample(const v1::Record& record, const std::string& check, double ranks) {
  const auto is_timed = [](const v1::AllReduceSample& sample) {
    return sample.bytes() > 1024 && sample.bytes() < 1e15 && sample.seconds() > 0 && std::isfinite(sample.seconds());
  };
  std::optional<v1::AllReduceSample> best;
  for (const auto& trial : record.evidence().trials()) {
    const auto& task = trial.task();
    if (task.group().rank() != 0 || task.group().size() != ranks || task.soak_window() != 0 || task.check() != check)
      continue;
    const auto report = result_of<v1::AllReduceReport>(trial);
    if (!report || report->samples().empty() || !is_timed(report->samples(0))) continue;
    const auto& sample = report->samples(0);
    if (!best || sample.bytes() / sample.seconds() > best->bytes() / best->seconds()) best = sample;
  }
  return best;
}

Chart curve_of(const v1::AllReduceSample& sample, size_t ranks) {
  constexpr int kModelPoints = 40;
  constexpr double kFirstPower = 6;
  const double powers = std::log2(sample.bytes()) - kFirstPower;
  const auto point = [&](double bytes, double seconds) {
    const double rate = bus_bandwidth(bytes / seconds / kGiga, ranks);
    return ChartPoint{(std::log2(bytes) - kFirstPower) / powers, rate,
                      readable_size(bytes) + ": " + rounded(rate) + " GB/s"};
  };
  Chart chart{.unit = "busbw, GB/s", .line_is_model = true, .from_zero = true};
  const double latency_s = std::clamp(sample.latency_s(), 0.0, sample.seconds());
  for (int step = 0; step <= kModelPoints; ++step) {
    const double bytes = std::exp2(kFirstPower + powers * step / kModelPoints);
    chart.line.push_back(point(bytes, latency_s + (sample.seconds() - latency_s) * bytes / sample.bytes()));
  }
  for (const auto& step : sample.smaller()) {
    if (step.bytes() >= 64 && step.bytes() < sample.bytes()) chart.dots.push_back(point(step.bytes(), step.seconds()));
  }
  chart.dots.push_back(point(sample.bytes(), sample.seconds()));
  for (int power = 0; power < powers - 3; power += 4)
    chart.ticks.push_back({power / powers, 0, readable_size(std::exp2(kFirstPower + power))});
  chart.ticks.push_back({1, 0, readable_size(sample.bytes())});
  return chart;
}

}  // namespace

Markup draw_curves(const v1::Record& record) {
  Markup charts;
  for (const auto& result : record.results()) {
    const auto* busbw = measurement_named(result, "busbw");
    const auto* ranks = measurement_named(result, "ranks");
    if (busbw == nullptr || ranks == nullptr || ranks->value() < 2) continue;
    const auto sample = judged_sample(record, result.check(), ranks->value());
    if (!sample) continue;
    const auto count = static_cast<size_t>(ranks->value());
    Chart chart = curve_of(*sample, count);
    chart.heading =
        markup_of(sign_of(mark_of(result.status())), result.check(), " ", tag("small", many(count, "rank")));
    chart.caption = fmt::format("{} GB/s at {}, and a latency of {} µs.", rounded(busbw->value()),
                                readable_size(sample->bytes()), rounded(1e6 * sample->latency_s()));
    if (busbw->has_expected()) {
      chart.reference = busbw->expected();
      chart.margin = margins_for(record.inputs().policy(), result.check()).warn;
      chart.caption += fmt::format(" Expected from the {}: {}.", busbw->reference(), rounded(busbw->expected()));
    }
    charts += draw_chart(chart);
  }
  if (charts.empty()) return {};
  return markup_of(tag("p.hint",
                       "The all-reduce over the whole job, by the size of its message. A dot is measured; the dashed "
                       "curve is what the judged rate and the latency imply. To measure every size, run ",
                       tag("code", "muster allreduce"), "."),
                   tag("div.charts wide", charts));
}

}  // namespace muster
