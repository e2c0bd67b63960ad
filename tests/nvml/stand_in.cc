// NVML's functions, answering for a PlayedNode.
#include <unistd.h>

#include <array>
#include <cstdio>
#include <type_traits>

#include "agent/fingerprint/gpu/nvml_api.h"
#include "tests/nvml/played_node.h"

namespace muster::nvml {

struct OpaqueDevice {};

namespace {

constexpr long kMigInstance = 16;
std::array<OpaqueDevice, 2 * kMigInstance> devices;

PlayedNode& node() {
  static PlayedNode played;
  return played;
}

long index_of(Device device) { return device - devices.data(); }
long long fact(Device device, const char* key, long long healthy = 0) {
  return node().value(index_of(device), key, healthy);
}

int code_of(const char* function, Device device = devices.data()) {
  const auto code = static_cast<int>(fact(device, function, fact(device, "every_query")));
  if (code >= 0) return code;
  for (;;) ::pause();
}

int code_of_system(const char* function) { return node().value(-1, function) == 0 ? kSuccess : code_of(function); }

template <typename Value>
int answer(const char* function, Device device, Value* place, long long value) {
  const int code = code_of(function, device);
  if (code == kSuccess) *place = static_cast<Value>(value);
  return code;
}

int answer_text(const char* function, Device device, char* place, unsigned size, const std::string& text) {
  const int code = code_of(function, device);
  if (code == kSuccess) std::snprintf(place, size, "%s", text.c_str());
  return code;
}

std::string uuid_of(long index) {
  return (index >= kMigInstance ? "MIG-" : "GPU-") + std::to_string(10000000 + 100 * node().value(-1, "node") + index) +
         "-aaaa-4bbb-8ccc-dddddddddddd";
}

Count bytes_of(long long mib) { return static_cast<Count>(mib) << 20U; }

int list_process(const char* function, Device device, const char* key, unsigned* count, Process* processes) {
  const auto pid = static_cast<unsigned>(fact(device, key));
  if (pid != 0) *processes = {pid, bytes_of(fact(device, "process_mib", 512))};
  return answer(function, device, count, pid != 0 ? 1 : 0);
}

const char* key_of_field(unsigned field) {
  if (node().value(-1, "blackwell") != 0) {
    if (field == kFieldLink5Recovery) return "nvlink_recoveries";
    if (field == kFieldLink5ReceiveErrors) return "nvlink_crc_errors";
    if (field >= kFieldLinkReplay && field <= kFieldLinkCrc) return nullptr;
  }
  switch (field) {
#ifdef DRIVER_450
    case kFieldReplayTotal:
      return "nvlink_replays";
    case kFieldRecoveryTotal:
      return "nvlink_recoveries";
    case kFieldFlitCrcTotal:
      return "nvlink_crc_errors";
#else
    case kFieldLinkReplay:
      return "nvlink_replays";
    case kFieldLinkRecovery:
      return "nvlink_recoveries";
    case kFieldLinkCrc:
      return "nvlink_crc_errors";
    case kFieldRecoveryAction:
      return "recovery_action";
#endif
    case kFieldMemoryTemperature:
      return "memory_temperature";
    default:
      return nullptr;
  }
}

}  // namespace

#define NUMBER(function, Type, key, healthy)                            \
  int function(Device device, std::add_pointer_t<Type> value) {         \
    return answer(__func__, device, value, fact(device, key, healthy)); \
  }
#define NUMBER_OF(function, key, healthy)                               \
  int function(Device device, unsigned /*which*/, unsigned* value) {    \
    return answer(__func__, device, value, fact(device, key, healthy)); \
  }
#define MODE(function, key, healthy)                                    \
  int function(Device device, unsigned* value, unsigned* /*pending*/) { \
    return answer(__func__, device, value, fact(device, key, healthy)); \
  }
#define TEXT(function, text) \
  int function(Device device, char* place, unsigned size) { return answer_text(__func__, device, place, size, text); }

extern "C" {

const char* nvmlErrorString(int code) { return code == kGpuIsLost ? "GPU is lost" : "the stand-in was told to fail"; }
int nvmlInit_v2() { return code_of_system(__func__); }

int nvmlSystemGetDriverVersion(char* place, unsigned size) {
  std::snprintf(place, size, "570.86.15");
  return kSuccess;
}

int nvmlSystemGetCudaDriverVersion(int* version) {
  *version = static_cast<int>(node().value(-1, "cuda", 12080));
  return kSuccess;
}

int nvmlDeviceGetCount_v2(unsigned* count) {
  *count = node().value(-1, "gpus", 8);
  return code_of_system(__func__);
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, Device* device) {
  *device = &devices.at(index);
  return static_cast<int>(fact(*device, __func__));
}

int nvmlDeviceGetHandleByUUID(const char* uuid, Device* device) {
  for (unsigned index = 0; index < kMigInstance; ++index) {
    const int code = nvmlDeviceGetHandleByIndex_v2(index, device);
    if (code == kGpuIsLost || uuid_of(index) == uuid) return code;
  }
  return kNotFound;
}

TEXT(nvmlDeviceGetUUID, uuid_of(index_of(device)))
TEXT(nvmlDeviceGetName, fact(device, "geforce") != 0 ? "NVIDIA GeForce RTX 4090" : "NVIDIA H100 80GB HBM3")
TEXT(nvmlDeviceGetSerial, std::to_string(1650000000000 + index_of(device)))
TEXT(nvmlDeviceGetVbiosVersion, "96.00.A5.00.01")
MODE(nvmlDeviceGetEccMode, "ecc", 1)
MODE(nvmlDeviceGetMigMode, "mig", 0)
NUMBER(nvmlDeviceGetMaxMigDeviceCount, unsigned, "mig_slots", 7)
NUMBER(nvmlDeviceGetDisplayActive, unsigned, "display", 0)
NUMBER(nvmlDeviceGetComputeMode, unsigned, "compute_mode", 0)
NUMBER(nvmlDeviceGetMaxPcieLinkGeneration, unsigned, "max_generation", 5)
NUMBER(nvmlDeviceGetMaxPcieLinkWidth, unsigned, "max_width", 16)
NUMBER(nvmlDeviceGetCurrPcieLinkGeneration, unsigned, "generation", 5)
NUMBER(nvmlDeviceGetCurrPcieLinkWidth, unsigned, "width", 16)
NUMBER(nvmlDeviceGetPcieReplayCounter, unsigned, "pcie_replays", 3)
NUMBER(nvmlDeviceGetEnforcedPowerLimit, unsigned, "power_limit_mw", 700000)
NUMBER(nvmlDeviceGetPowerManagementDefaultLimit, unsigned, "default_power_limit_mw", 700000)
NUMBER(nvmlDeviceGetRetiredPagesPendingStatus, unsigned, "repair_pending", 0)
NUMBER(nvmlDeviceGetCurrentClocksThrottleReasons, Count, "clock_events", kEventIdle)
NUMBER_OF(nvmlDeviceGetTemperature, "temperature", 35)
NUMBER_OF(nvmlDeviceGetTemperatureThreshold, "temperature_limit", 89)
NUMBER_OF(nvmlDeviceGetClockInfo, "clock", 1980)
NUMBER_OF(nvmlDeviceGetApplicationsClock, "application_clock", 1980)
NUMBER_OF(nvmlDeviceGetDefaultApplicationsClock, "default_application_clock", 1980)

// The first sample of the sensors comes after all first readings of the counters.
int nvmlDeviceGetPowerUsage(Device device, unsigned* milliwatts) {
  node().start_time();
  return answer(__func__, device, milliwatts, 70000);
}

int nvmlDeviceGetPciInfo_v3(Device device, PciInfo* info) {
  *info = {.bus = static_cast<unsigned>(0x1A + 0x10 * index_of(device))};
  std::snprintf(info->bus_id, sizeof info->bus_id, "00000000:%02X:00.0", info->bus);
  return code_of(__func__, device);
}

int nvmlDeviceGetCudaComputeCapability(Device device, int* major, int* minor) {
  *minor = 0;
  return answer(__func__, device, major, 9);
}

int nvmlDeviceGetMemoryInfo(Device device, Memory* memory) {
  *memory = {.total = bytes_of(81559), .used = bytes_of(fact(device, "used_mib", 1))};
#ifndef DRIVER_450
  memory->used += bytes_of(1500);  // the driver's reserve
#endif
  return code_of(__func__, device);
}

int nvmlDeviceGetUtilizationRates(Device device, Utilization* utilization) {
  return answer(__func__, device, &utilization->gpu, fact(device, "utilization"));
}

int nvmlDeviceGetComputeRunningProcesses(Device device, unsigned* count, Process* processes) {
  return list_process(__func__, device, "compute_pid", count, processes);
}

int nvmlDeviceGetGraphicsRunningProcesses(Device device, unsigned* count, Process* processes) {
  return list_process(__func__, device, "graphics_pid", count, processes);
}

int nvmlDeviceGetMigDeviceHandleByIndex(Device device, unsigned slot, Device* instance) {
  *instance = &devices.at(kMigInstance + slot);
  return slot < fact(device, "mig_instances") ? kSuccess : kNotFound;
}

int nvmlDeviceGetTotalEccErrors(Device device, unsigned type, unsigned /*since*/, Count* count) {
  return answer(__func__, device, count, fact(device, type == kCorrected ? "ecc_corrected" : "ecc_uncorrected"));
}

int nvmlDeviceGetRemappedRows(Device device, unsigned* correctable, unsigned* uncorrectable, unsigned* pending,
                              unsigned* failed) {
  *correctable = 0;
  *pending = fact(device, "repair_pending");
  *failed = fact(device, "remap_failed");
  return answer(__func__, device, uncorrectable, fact(device, "remapped_rows"));
}

int nvmlDeviceGetRetiredPages(Device device, unsigned /*cause*/, unsigned* pages, Count* /*addresses*/) {
  return answer(__func__, device, pages, fact(device, "retired_pages_of_each_cause"));
}

int nvmlDeviceGetNvLinkState(Device device, unsigned link, unsigned* up) {
  return link < 18 ? answer(__func__, device, up, link < fact(device, "nvlinks", 18) ? 1 : 0) : kInvalidArgument;
}

int nvmlDeviceGetFieldValues(Device device, int count, FieldValue* fields) {
  for (auto* field = fields; field < fields + count; ++field) {
    const char* key = key_of_field(field->field);
    field->code = key != nullptr ? kSuccess : kNotSupported;
    field->type = kValueUnsignedLong;
    field->value = key != nullptr && field->scope == 0 ? fact(device, key) : 0;
  }
  return code_of(__func__, device);
}

#ifndef DRIVER_450
NUMBER(nvmlDeviceGetCurrentClocksEventReasons, Count, "clock_events", kEventIdle)
NUMBER_OF(nvmlDeviceGetNvLinkRemoteDeviceType, "link_partner", kLinkToSwitch)
NUMBER(nvmlDeviceGetUnrepairableMemoryFlag_v1, unsigned, "unrepairable", 0)

int nvmlDeviceGetRepairStatus(Device device, RepairStatus* status) {
  if (status->version != versioned<RepairStatus>(1)) return kInvalidArgument;
  status->tpc_pending = fact(device, "tpc_pending");
  return answer(__func__, device, &status->channel_pending, fact(device, "channel_pending"));
}

int nvmlDeviceGetMemoryInfo_v2(Device device, MemoryV2* memory) {
  if (memory->version != versioned<MemoryV2>(2)) return kInvalidArgument;
  memory->total = bytes_of(81559);
  memory->used = bytes_of(fact(device, "used_mib", 1));
  return code_of(__func__, device);
}

int nvmlDeviceGetSramEccErrorStatus(Device device, SramStatus* status) {
  return answer(__func__, device, &status->threshold_exceeded, fact(device, "sram_threshold_exceeded"));
}

int nvmlDeviceGetGpuFabricInfo(Device device, FabricInfo* info) {
  info->status = static_cast<int>(fact(device, "fabric_status"));
  return answer(__func__, device, &info->state, fact(device, "fabric_state", 3));
}

int nvmlDeviceGetGpuFabricInfoV(Device device, FabricInfoV2* info) {
  if (info->version != versioned<FabricInfoV2>(2)) return kInvalidArgument;
  const int code = nvmlDeviceGetGpuFabricInfo(device, &info->info);
  return code == kSuccess ? answer(__func__, device, &info->health_mask, fact(device, "fabric_health")) : code;
}
#endif

}  // extern "C"
}  // namespace muster::nvml
