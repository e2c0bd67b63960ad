// ECC, repairs, and memory that nobody holds.
#include <fmt/core.h>

#include "common/text.h"
#include "coordinator/checks/gpu/availability.h"
#include "coordinator/checks/gpu/health_rules.h"

namespace muster {
namespace {

void judge_ecc(const HealthCase& health) {
  using Counters = v1::GpuCounters;
  const auto& latest = health.subject.latest();
  const auto& history = *health.subject.history;
  if (latest.has_ecc_uncorrected()) {
    health.result.measure("ecc_uncorrected", static_cast<double>(latest.ecc_uncorrected()), "errors");
  }
  if (const auto fresh = history.rise(&Counters::has_ecc_uncorrected, &Counters::ecc_uncorrected); fresh > 0U) {
    health.find({.id = "gpu.ecc_uncorrected",
                 .summary = "the GPU's memory had errors that ECC could not correct",
                 .evidence = fmt::format("{} during this run", *fresh),
                 .fix = "reset the GPU; if errors come again, replace it",
                 .action = v1::DRAIN});
  } else if (latest.ecc_uncorrected() > 0 && !latest.repair_pending() && !latest.remap_failed()) {
    health.find(
        {.id = "gpu.ecc_uncorrected",
         .severity = v1::WARN,
         .summary = "the GPU's memory had errors that ECC could not correct",
         .evidence = fmt::format("{} since the driver was loaded, none during this run", latest.ecc_uncorrected()),
         .fix = "reset the GPU when it is idle; if errors come again, replace it"});
  }
  const uint64_t corrected = history.rise(&Counters::has_ecc_corrected, &Counters::ecc_corrected).value_or(0);
  if (static_cast<double>(corrected) >= health.limits.corrected_errors_per_minute() * health.minutes()) {
    health.find({.id = "gpu.ecc_corrected",
                 .severity = v1::WARN,
                 .summary = "ECC is correcting a stream of errors in the GPU's memory",
                 .evidence = fmt::format("{} in {} s", corrected, rounded(history.seconds)),
                 .fix = "run --level standard on this node, and plan to replace the GPU if the count keeps rising"});
  }
  if (latest.has_ecc_enabled() && !latest.ecc_enabled() && health.norms.with_ecc * 2 >= health.norms.gpus) {
    health.find(
        {.id = "gpu.ecc_disabled",
         .severity = v1::WARN,
         .summary = "ECC is off, and on for its peers",
         .evidence = fmt::format("{} of {} GPUs of this model have it on", health.norms.with_ecc, health.norms.gpus),
         .fix = "run nvidia-smi -i INDEX -e 1, then reset the GPU"});
  }
}

std::string why_worn_out(const HealthCase& health) {
  const auto& latest = health.subject.latest();
  if (latest.remap_failed()) return "a row remapping has failed";
  if (latest.memory_unrepairable()) return "the driver has marked it as beyond repair";
  if (latest.sram_threshold_exceeded()) return "its SRAM errors are over the driver's threshold";
  if (latest.retired_pages() < health.limits.retired_pages()) return "";
  return fmt::format("{} pages are retired", latest.retired_pages());
}

std::string why_reset(const v1::GpuCounters& latest) {
  if (latest.repair_pending()) return "memory that had an error stays in use until then";
  if (latest.spare_part_pending()) return "a faulty memory channel or group of SMs stays in use until then";
  switch (latest.recovery_action()) {
    case 0:
      return "";
    case 1:
    case 4:
    case 6:
      return "the driver asks for a reset of the GPU";
    case 2:
    case 7:
      return "the driver asks for a reboot of the node";
    default:
      return fmt::format("the driver asks for recovery action {}, which nvidia-smi -q names", latest.recovery_action());
  }
}

void judge_repairs(const HealthCase& health) {
  const auto& latest = health.subject.latest();
  if (latest.has_remapped_rows()) health.result.measure("remapped_rows", latest.remapped_rows(), "rows");
  if (latest.has_retired_pages()) health.result.measure("retired_pages", latest.retired_pages(), "pages");
  if (const std::string cause = why_worn_out(health); !cause.empty()) {
    health.find({.id = "gpu.memory_worn_out",
                 .summary = "the GPU's memory can no longer repair itself",
                 .evidence = cause,
                 .fix = "replace the GPU",
                 .action = v1::DRAIN});
  } else if (const std::string reason = why_reset(latest); !reason.empty()) {
    health.find({.id = "gpu.needs_reset",
                 .summary = "the GPU needs a reset",
                 .evidence = reason,
                 .fix = "reset the GPU (nvidia-smi -r) or reboot the node, then check again",
                 .action = v1::DRAIN});
  }
}

void judge_unowned_memory(const HealthCase& health) {
  const auto& gpu = *health.subject.gpu;
  // A hypervisor's reserve, and the page cache of a coherent GPU, count as used.
  if (health.subject.is_desktop() || gpu.virtual_gpu() || gpu.chip_to_chip()) return;
  if (state_of(*health.subject.node, gpu) != GpuState::kFree) return;
  if (gpu.memory_unowned_mib() < health.limits.unowned_memory_mib()) return;
  const bool much = gpu.memory_unowned_mib() >= gpu.memory_total_mib() * health.limits.unowned_memory_fail_share();
  const bool sees_all = health.subject.node->fingerprint().os().container().empty();
  health.find({.id = "gpu.memory_held",
               .severity = much && sees_all ? v1::FAIL : v1::WARN,
               .summary = sees_all ? "GPU memory is held by no process"
                                   : "GPU memory is held by no process that this container can see",
               .evidence = fmt::format("{:.0f} of {:.0f} MiB", gpu.memory_unowned_mib(), gpu.memory_total_mib()),
               .fix = "on the host, end what fuser -v /dev/nvidia* shows; if the memory stays in use, reset the GPU"});
}

}  // namespace

void judge_gpu_memory_health(const HealthCase& health) {
  judge_ecc(health);
  judge_repairs(health);
  judge_unowned_memory(health);
}

}  // namespace muster
