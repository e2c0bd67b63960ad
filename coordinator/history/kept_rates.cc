#include "coordinator/history/kept_rates.h"

#include <algorithm>
#include <tuple>

#include "coordinator/checks/rates.h"
#include "coordinator/history/timestamps.h"

namespace muster {
namespace {

// The slowest of five is a reference that luck cannot raise. Three make the first.
constexpr int kRunsInARow = 5;
constexpr int kRunsForAReference = 3;
constexpr int kTrendPoints = 16;

using RateKey = std::tuple<std::string, std::string, std::string, std::string, bool>;

RateKey key_of(const v1::KeptRate& kept) {
  const auto& part = kept.rate().baseline();
  return {part.check(), part.component(), part.measurement(), part.conditions(), kept.thorough()};
}

void drop_point(v1::KeptRate& kept, int point) {
  kept.mutable_values()->erase(kept.values().begin() + point);
  kept.mutable_turns()->erase(kept.turns().begin() + point);
  kept.mutable_times()->erase(kept.times().begin() + point);
}

void add_point(v1::KeptRate& kept, double value, int64_t time, int64_t oldest) {
  kept.add_turns(kept.turns().empty() ? 0 : *kept.turns().rbegin() + 1);
  kept.add_values(static_cast<float>(value));
  kept.add_times(time);
  while (kept.times_size() > 1 && kept.times(0) < oldest) drop_point(kept, 0);
  if (kept.values_size() <= kTrendPoints) return;
  const auto gap_without = [&](int point) { return kept.turns(point + 1) - kept.turns(point - 1); };
  int closest = 1;
  for (int point = 2; point + 1 < kept.values_size(); ++point) {
    if (gap_without(point) < gap_without(closest)) closest = point;
  }
  drop_point(kept, closest);
}

void raise_reference(v1::KeptRate& kept, double value) {
  kept.add_passed(value);
  if (kept.passed_size() > kRunsInARow) kept.mutable_passed()->erase(kept.passed().begin());
  if (kept.passed_size() < kRunsForAReference) return;
  auto& baseline = *kept.mutable_rate()->mutable_baseline();
  baseline.set_value(std::max(baseline.value(), std::ranges::min(kept.passed())));
}

// With no history yet, the run's own reference tells.
void note_slowness(const NodeRun& own, const v1::Measurement& measured, v1::RateHistory& rate) {
  const double reference = rate.baseline().has_value() ? rate.baseline().value() : measured.expected();
  if (measured.value() > reference * (1 - margins_for(own.run.policy(), rate.baseline().check()).warn)) {
    rate.clear_slow_since();
    rate.clear_slow_since_run_id();
  } else if (rate.slow_since().empty()) {
    rate.set_slow_since(own.run.inputs().started());
    rate.set_slow_since_run_id(own.run.inputs().run_id());
  }
}

v1::KeptRate new_rate(const NodeRun& own, const v1::Result& result, const v1::Measurement& measured) {
  v1::KeptRate kept;
  kept.set_thorough(own.run.thorough());
  auto& baseline = *kept.mutable_rate()->mutable_baseline();
  baseline.set_node(own.node.name());
  baseline.set_check(result.check());
  baseline.set_component(result.component());
  baseline.set_measurement(measured.name());
  baseline.set_unit(measured.unit());
  baseline.set_conditions(measured.conditions());
  return kept;
}

}  // namespace

void keep_rates(const NodeRun& own, int64_t oldest, v1::KeptRates& kept) {
  if (own.shared) return;
  std::map<RateKey, v1::KeptRate> by_key;
  for (auto& rate : *kept.mutable_rates()) by_key.emplace(key_of(rate), rate);
  for (const auto& [check, of_check] : own.checks) {
    for (const auto* result : of_check.results) {
      for (const auto& measured : result->measurements()) {
        if (measured.conditions().empty()) continue;
        const v1::KeptRate first = new_rate(own, *result, measured);
        auto& rate = by_key.try_emplace(key_of(first), first).first->second;
        if (result->status() == v1::PASS) raise_reference(rate, measured.value());
        rate.mutable_rate()->set_latest(measured.value());
        note_slowness(own, measured, *rate.mutable_rate());
        add_point(rate, measured.value(), own.ended, oldest);
      }
    }
  }
  kept.clear_rates();
  for (auto& [key, rate] : by_key) {
    if (!rate.times().empty() && *rate.times().rbegin() >= oldest) *kept.add_rates() = std::move(rate);
  }
}

v1::RateHistory history_of(const v1::KeptRate& kept) {
  v1::RateHistory history = kept.rate();
  *history.mutable_baseline()->mutable_trend() = kept.values();
  if (!kept.times().empty()) history.mutable_baseline()->set_since(timestamp_of(kept.times(0)));
  history.set_level(kept.thorough() ? v1::STANDARD : v1::QUICK);
  return history;
}

}  // namespace muster
