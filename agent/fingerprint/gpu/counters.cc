#include "agent/fingerprint/gpu/counters.h"

#include <initializer_list>
#include <vector>

namespace muster {
namespace {

// In one call, since each can cost a round trip to the GPU's firmware.
std::optional<nvml::Count> sum_of_fields(NvmlGpu& gpu, std::vector<nvml::FieldValue> fields) {
  if (gpu.call(nvml::kFieldValues, static_cast<int>(fields.size()), fields.data()) != nvml::kSuccess) return {};
  std::optional<nvml::Count> sum;
  for (const auto& field : fields) {
    if (field.code != nvml::kSuccess) continue;
    const bool wide = field.type >= nvml::kValueUnsignedLong && field.type <= nvml::kValueSignedLongLong;
    sum = sum.value_or(0) + (wide ? field.value : static_cast<unsigned>(field.value));
  }
  return sum;
}

void read_ecc(NvmlGpu& gpu, v1::GpuCounters& counters) {
  const auto mode = gpu.get(nvml::kEccMode);
  if (mode) counters.set_ecc_enabled(*mode != 0);
  if (!counters.ecc_enabled()) return;
  nvml::Count errors = 0;
  if (gpu.call(nvml::kEccErrors, nvml::kCorrected, nvml::kSinceDriverLoad, &errors) == nvml::kSuccess) {
    counters.set_ecc_corrected(errors);
  }
  if (gpu.call(nvml::kEccErrors, nvml::kUncorrected, nvml::kSinceDriverLoad, &errors) == nvml::kSuccess) {
    counters.set_ecc_uncorrected(errors);
  }
  const auto sram = gpu.get(nvml::kSramStatus, {.version = nvml::versioned<nvml::SramStatus>(1)});
  counters.set_sram_threshold_exceeded(sram && sram->threshold_exceeded != 0);
}

// From Ampere on a GPU remaps rows. Older ones retire pages.
void read_repairs(NvmlGpu& gpu, v1::GpuCounters& counters) {
  unsigned correctable = 0;
  unsigned uncorrectable = 0;
  unsigned pending = 0;
  unsigned failed = 0;
  if (gpu.call(nvml::kRemappedRows, &correctable, &uncorrectable, &pending, &failed) == nvml::kSuccess) {
    counters.set_remapped_rows(correctable + uncorrectable);
    counters.set_repair_pending(pending != 0);
    counters.set_remap_failed(failed != 0);
    const auto spares = gpu.get(nvml::kRepairStatus, {.version = nvml::versioned<nvml::RepairStatus>(1)});
    counters.set_spare_part_pending(spares && (spares->channel_pending != 0 || spares->tpc_pending != 0));
    counters.set_memory_unrepairable(gpu.get(nvml::kUnrepairableMemory).value_or(0) != 0);
    return;
  }
  for (const unsigned cause : {nvml::kRetiredForSingleBits, nvml::kRetiredForDoubleBit}) {
    std::vector<nvml::Count> addresses(1024);
    unsigned pages = addresses.size();
    const int code = gpu.call(nvml::kRetiredPages, cause, &pages, addresses.data());
    if (code == nvml::kSuccess || code == nvml::kInsufficientSize) {
      counters.set_retired_pages(counters.retired_pages() + pages);
    }
  }
  counters.set_repair_pending(gpu.get(nvml::kRetirementPending).value_or(0) != 0);
}

// Hopper counts for each link, Blackwell does so in other fields, and older GPUs count for all links together.
std::optional<nvml::Count> nvlink_errors(NvmlGpu& gpu, const v1::GpuCounters& counters,
                                         std::initializer_list<unsigned> of_link, unsigned of_all) {
  for (const unsigned field : of_link) {
    std::vector<nvml::FieldValue> fields;
    for (const unsigned link : counters.nvlinks_up()) fields.push_back({.field = field, .scope = link});
    if (const auto sum = sum_of_fields(gpu, std::move(fields))) return sum;
  }
  return read_field(gpu, of_all);
}

void read_nvlinks(NvmlGpu& gpu, v1::GpuCounters& counters) {
  // A link that is down may answer "not supported", so the links after it are still asked.
  for (unsigned link = 0; link < nvml::kMaxNvLinks; ++link) {
    unsigned up = 0;
    const int code = gpu.call(nvml::kNvLinkState, link, &up);
    if (code == nvml::kInvalidArgument) break;
    if (code == nvml::kSuccess && up != 0) counters.add_nvlinks_up(link);
  }
  if (counters.nvlinks_up().empty()) return;
  if (const auto errors = nvlink_errors(gpu, counters, {nvml::kFieldLinkReplay}, nvml::kFieldReplayTotal)) {
    counters.set_nvlink_replays(*errors);
  }
  if (const auto errors = nvlink_errors(gpu, counters, {nvml::kFieldLinkRecovery, nvml::kFieldLink5Recovery},
                                        nvml::kFieldRecoveryTotal)) {
    counters.set_nvlink_recoveries(*errors);
  }
  if (const auto errors = nvlink_errors(gpu, counters, {nvml::kFieldLinkCrc, nvml::kFieldLink5ReceiveErrors},
                                        nvml::kFieldFlitCrcTotal)) {
    counters.set_nvlink_crc_errors(*errors);
  }
}

void read_fabric(NvmlGpu& gpu, v1::GpuCounters& counters) {
  const auto newer = gpu.get(nvml::kFabricInfoV2, {.version = nvml::versioned<nvml::FabricInfoV2>(2)});
  const auto info = newer ? std::optional(newer->info) : gpu.get(nvml::kFabricInfo);
  if (!info || info->state == 0 || !v1::GpuFabric::State_IsValid(info->state)) return;
  auto& fabric = *counters.mutable_fabric();
  fabric.set_state(static_cast<v1::GpuFabric::State>(info->state));
  if (newer) fabric.set_health_mask(newer->health_mask);
  const bool failed = info->status != nvml::kSuccess && info->status != nvml::kNotSupported;
  if (fabric.state() == v1::GpuFabric::COMPLETED && failed) fabric.set_error(gpu.library().explain(info->status));
}

}  // namespace

std::optional<nvml::Count> read_field(NvmlGpu& gpu, unsigned field) {
  return sum_of_fields(gpu, {nvml::FieldValue{.field = field}});
}

v1::GpuCounters read_gpu_counters(NvmlGpu& gpu) {
  v1::GpuCounters counters;
  read_ecc(gpu, counters);
  read_repairs(gpu, counters);
  read_nvlinks(gpu, counters);
  read_fabric(gpu, counters);
  if (const auto replays = gpu.get(nvml::kPcieReplays)) counters.set_pcie_replays(*replays);
  if (const auto action = read_field(gpu, nvml::kFieldRecoveryAction)) counters.set_recovery_action(*action);
  return counters;
}

v1::GpuSettings read_gpu_settings(NvmlGpu& gpu, const v1::GpuCounters& counters) {
  v1::GpuSettings settings;
  if (const auto limit = gpu.get(nvml::kDefaultPowerLimit)) settings.set_default_power_limit_w(*limit / 1000.0);
  if (const auto limit = gpu.get(nvml::kTemperatureThreshold, nvml::kSlowdownThreshold))
    settings.set_slowdown_c(*limit);
  if (const auto limit = gpu.get(nvml::kTemperatureThreshold, nvml::kMemoryThreshold)) {
    settings.set_memory_limit_c(*limit);
  }
  if (const auto clock = gpu.get(nvml::kApplicationClock, nvml::kSmClock)) settings.set_application_clock_mhz(*clock);
  if (const auto clock = gpu.get(nvml::kDefaultApplicationClock, nvml::kSmClock)) {
    settings.set_default_application_clock_mhz(*clock);
  }
  if (!counters.nvlinks_up().empty()) {
    settings.set_nvlinks_to_switch(gpu.get(nvml::kNvLinkRemoteType, counters.nvlinks_up(0)) == nvml::kLinkToSwitch);
  }
  return settings;
}

}  // namespace muster
