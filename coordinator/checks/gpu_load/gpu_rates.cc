#include "coordinator/checks/gpu_load/gpu_rates.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "coordinator/checks/gpu/health_history.h"
#include "coordinator/checks/gpu_load/gpu_models.h"
#include "coordinator/checks/soak_trend.h"

namespace muster {
namespace {

void note_outside_causes(const RunView& run, LoadedGpus& gpus) {
  const auto intruders = find_intruders(run);
  const auto histories = gpu_histories(run);
  for (auto& gpu : gpus) {
    gpu.had_intruder = intruders.contains(gpu.target.uuid);
    const auto history = histories.find(gpu.target.uuid);
    if (history == histories.end()) continue;
    const auto& settings = history->second.settings;
    gpu.clocks_lowered = settings.has_application_clock_mhz() &&
                         settings.application_clock_mhz() < settings.default_application_clock_mhz();
  }
}

}  // namespace

void add_attempt(LoadedGpu& gpu, GpuRate first) {
  for (auto& known : gpu.rates) {
    if (known.rate.name != first.rate.name) continue;
    known.rate.attempts.push_back(first.rate.attempts.front());
    return;
  }
  first.rate.node = gpu.target.node->name();
  first.rate.component = part_of(*gpu.target.gpu).component;
  first.rate.conditions = fmt::format("{}, {}", first.rate.kind, gpu.target.uuid);
  gpu.rates.push_back(std::move(first));
}

GpuRate with_model(const RunView& run, const LoadedGpu& gpu, Rate rate, std::string_view row, LoadLength length,
                   const std::string& setup) {
  const v1::Gpu& facts = *gpu.target.gpu;
  const auto model = model_rate(run.policy(), facts.model(), row);
  // A limit that a site has lowered explains a lower rate; one that is higher makes the GPU no different.
  const double full_power = model ? model->power_w.value_or(0) : 0;
  const bool capped = facts.has_power_limit_w() && facts.power_limit_w() < full_power * 0.98;
  const double power = capped || full_power == 0 ? facts.power_limit_w() : full_power;
  rate.kind = fmt::format("{}, {:.0f} W, {}", facts.model(), power, setup);
  if (!model || facts.mig_enabled() || facts.virtual_gpu()) return {.rate = std::move(rate)};

  rate.specification = length == LoadLength::kBurst ? model->burst : model->sustained;
  if (capped) {
    *rate.specification *= power / full_power;
    rate.specification_name = fmt::format("specification at {:.0f} W", power);
  }
  return {.rate = std::move(rate), .rough_specification = capped};
}

// Each rate is judged firmly without a rough specification, and then, if it has passed, mildly with it.
void judge_gpu_rates(const RunView& run, std::string_view check, LoadedGpus& gpus) {
  note_outside_causes(run, gpus);
  const bool any_rough = std::ranges::any_of(
      gpus, [](const LoadedGpu& gpu) { return std::ranges::any_of(gpu.rates, &GpuRate::rough_specification); });
  std::vector<Rate> firm;
  std::vector<Rate> mild;
  for (const auto& gpu : gpus) {
    for (const auto& each : gpu.rates) {
      firm.push_back(each.rate);
      if (gpu.is_personal() || gpu.had_intruder) firm.back().warn_at_most = true;
      if (each.rough_specification) firm.back().specification.reset();
      if (!any_rough) continue;
      mild.push_back(each.rate);
      mild.back().warn_at_most = true;
    }
  }
  const auto firmly = judge_rates(run, check, firm);
  const auto mildly = judge_rates(run, check, mild);
  size_t index = 0;
  for (auto& gpu : gpus) {
    for (auto& each : gpu.rates) {
      each.judged = any_rough && firmly[index].status == v1::PASS ? mildly[index] : firmly[index];
      ++index;
    }
  }
}

bool wants_retest(const LoadedGpu& gpu) {
  return gpu.takes_load() &&
         std::any_of(gpu.rates.begin(), gpu.rates.end(), [](const GpuRate& each) { return each.judged.wants_retest; });
}

void report_gpu_rates(ResultDraft& result, const LoadedGpu& gpu, const Finding& if_slow) {
  for (const auto& each : gpu.rates) {
    Finding finding = if_slow;
    finding.nodes = gpu.nodes;
    finding.summary += " " + each.rate.name;
    finding.action = gpu.clocks_lowered ? v1::FIX : v1::DRAIN;
    if (gpu.clocks_lowered) finding.fix = "its application clocks are lowered: restore them with nvidia-smi -rac";
    report_rate(result, each.rate, each.judged, std::move(finding));
  }
}

void remark_on_unknown_models(Assessment& out, const LoadedGpus& gpus) {
  const auto is_specified = [](const GpuRate& each) { return each.rate.specification.has_value(); };
  std::set<std::string> models;
  for (const auto& gpu : gpus) {
    if (!gpu.rates.empty() && std::none_of(gpu.rates.begin(), gpu.rates.end(), is_specified)) {
      models.insert(gpu.target.gpu->model());
    }
  }
  for (const auto& model : models) {
    out.remark(
        fmt::format("No specification fits the {}, so its rates are held against its peers and history alone. "
                    "A policy's gpu_models can add one.",
                    model));
  }
}

void report_gpu_trend(const RunView& run, std::string_view check, ResultDraft& result, const LoadedGpu& gpu,
                      const std::string& name, const std::string& unit, const std::vector<double>& series) {
  if (series.empty()) return;
  // NCCL's ranks are processes of their own, with which the loads share the GPU in time slices.
  const bool shared = gpu.is_personal() || gpu.had_intruder || !run.soak_trials("nccl.allreduce").empty();
  report_trend(run, check, result, name + "_soak", unit, series,
               {.id = "gpu.fading",
                .severity = shared ? v1::WARN : v1::FAIL,
                .nodes = gpu.nodes,
                .summary = "the GPU grows slower under lasting load",
                .fix = "check its cooling and power supply; gpu.health has its temperature and clock events",
                .action = v1::DRAIN});
}

}  // namespace muster
