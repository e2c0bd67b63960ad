// Clock events, temperature and power. The idle and power-cap events are normal.
#include <fmt/core.h>

#include "coordinator/checks/gpu/health_rules.h"

namespace muster {
namespace {

using Activity = v1::GpuActivity;

// The samples of the first reading in which the event lasted; empty when there is none.
std::string lasting_event(const HealthCase& health, uint32_t (Activity::*event)() const, bool only_loaded = false) {
  for (const auto& activity : health.subject.history->activities) {
    if (only_loaded && activity.loaded_samples() < kFewestTellingSamples) continue;
    const unsigned active = (activity.*event)();
    const unsigned base = activity.loaded_samples() > 0 ? activity.loaded_samples() : activity.samples();
    if (active < kFewestTellingSamples || active < base * health.limits.throttled_share()) continue;
    std::string evidence = fmt::format("active in {} of {} samples", active, activity.samples());
    if (activity.has_temperature_c()) evidence += fmt::format(", at up to {} C", activity.temperature_c());
    if (activity.has_sm_clock_mhz()) evidence += fmt::format(", with the SMs down to {} MHz", activity.sm_clock_mhz());
    return evidence;
  }
  return "";
}

std::optional<Finding> hardware_slowdown(const HealthCase& health) {
  if (auto evidence = lasting_event(health, &Activity::hardware_thermal_samples); !evidence.empty()) {
    return Finding{.id = "gpu.overheating",
                   .summary = "the GPU cuts its clocks to protect itself from heat",
                   .evidence = "hardware thermal slowdown was " + evidence,
                   .fix = "check the GPU's heat sink, and the node's fans or coolant"};
  }
  if (auto evidence = lasting_event(health, &Activity::power_brake_samples); !evidence.empty()) {
    return Finding{.id = "gpu.power_brake",
                   .summary = "the node's power supply is braking the GPU",
                   .evidence = "the power brake was " + evidence,
                   .fix = "check the power supplies, their feeds and the GPU's power cables"};
  }
  // This one also shows for a moment whenever the clocks change, so it counts only under load.
  const auto evidence = lasting_event(health, &Activity::hardware_slowdown_samples, /*only_loaded=*/true);
  if (evidence.empty()) return std::nullopt;
  return Finding{.id = "gpu.hardware_slowdown",
                 .summary = "the hardware cuts the GPU's clocks",
                 .evidence = "hardware slowdown was " + evidence,
                 .fix = "check the GPU's power cables and cooling, and the BMC's event log"};
}

std::string why_hot(const HealthCase& health) {
  const auto& history = *health.subject.history;
  // Some drivers give a margin in place of a threshold.
  const auto reaches = [](unsigned degrees, unsigned limit) { return limit >= 60 && degrees >= limit; };
  if (const unsigned core = history.peak(&Activity::temperature_c); reaches(core, history.settings.slowdown_c())) {
    return fmt::format("it reached {} C, and slows down at {}", core, history.settings.slowdown_c());
  }
  const unsigned memory = history.peak(&Activity::memory_temperature_c);
  if (reaches(memory, history.settings.memory_limit_c())) {
    return fmt::format("its memory reached {} C, and is rated for {}", memory, history.settings.memory_limit_c());
  }
  // Laptops, and desktops at rest, raise this event in normal use.
  if (health.subject.is_desktop() || !history.seen_under_load()) return "";
  const auto evidence = lasting_event(health, &Activity::software_thermal_samples);
  return evidence.empty() ? "" : "software thermal slowdown was " + evidence;
}

void judge_slowdowns(const HealthCase& health) {
  if (auto finding = hardware_slowdown(health)) {
    finding->severity = health.subject.is_desktop() ? v1::WARN : v1::FAIL;
    finding->action = v1::DRAIN;
    health.find(std::move(*finding));
  } else if (const std::string evidence = why_hot(health); !evidence.empty()) {
    health.find({.id = "gpu.hot",
                 .severity = v1::WARN,
                 .summary = "the GPU runs at its temperature limit",
                 .evidence = evidence,
                 .fix = "check the air or coolant that reaches it, and its heat sink"});
  }
}

void judge_lowered_settings(const HealthCase& health) {
  const auto& settings = health.subject.history->settings;
  const auto& gpu = *health.subject.gpu;
  const auto is_under = [&](double value, double usual) {
    return value > 0 && value <= usual * (1 - health.limits.lowered_setting_share());
  };
  if (is_under(gpu.power_limit_w(), settings.default_power_limit_w())) {
    const std::string evidence = fmt::format("the power limit is {:.0f} W, and {:.0f} by default", gpu.power_limit_w(),
                                             settings.default_power_limit_w());
    const bool like_all = health.norms.gpus > 1 && !is_under(gpu.power_limit_w(), health.norms.highest_power_limit_w);
    if (like_all || health.subject.is_desktop()) {
      health.result.note(evidence);
    } else {
      health.find({.id = "gpu.power_limited",
                   .severity = v1::WARN,
                   .summary = "the GPU's power limit is lowered",
                   .evidence = evidence,
                   .fix = "restore it with nvidia-smi -i INDEX -pl WATTS, or lift the BMC's power cap"});
    }
  }
  if (is_under(settings.application_clock_mhz(), settings.default_application_clock_mhz())) {
    health.find({.id = "gpu.clocks_lowered",
                 .severity = v1::WARN,
                 .summary = "the GPU's application clocks are lowered",
                 .evidence = fmt::format("{} MHz, and {} by default", settings.application_clock_mhz(),
                                         settings.default_application_clock_mhz()),
                 .fix = "restore them with nvidia-smi -i INDEX -rac"});
  }
}

}  // namespace

void judge_gpu_clocks(const HealthCase& health) {
  const auto& history = *health.subject.history;
  if (const unsigned degrees = history.peak(&Activity::temperature_c); degrees > 0) {
    auto& measurement = health.result.measure("temperature", degrees, "C");
    for (const auto& activity : history.activities) {
      if (history.activities.size() > 3) measurement.add_series(activity.temperature_c());
    }
  }
  if (const double watts = history.peak(&Activity::power_w); watts > 0) health.result.measure("power", watts, "W");
  judge_slowdowns(health);
  judge_lowered_settings(health);
}

}  // namespace muster
