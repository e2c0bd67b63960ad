// Holds Muster's own declarations of NVML against NVIDIA's header.
#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>

#include <cstddef>
#include <string_view>
#include <type_traits>

#include "agent/fingerprint/gpu/nvml_api.h"

#if NVML_API_VERSION == 13
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

namespace muster::nvml {
namespace {

constexpr bool same(Count ours, Count theirs) { return ours == theirs; }

template <typename Ours, typename Theirs>
constexpr bool passed_alike() {
  if constexpr (std::is_same_v<Theirs, nvmlDevice_t>) {
    return std::is_same_v<Ours, Device>;
  } else if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>) {
    return sizeof(*Ours()) == sizeof(*Theirs());  // NOLINT(bugprone-sizeof-expression)
  } else {
    return !std::is_pointer_v<Ours> && !std::is_pointer_v<Theirs> && sizeof(Ours) == sizeof(Theirs);
  }
}

template <typename... Ours, typename... Theirs>
constexpr bool declares(Function<Ours...> ours, nvmlReturn_t (* /*theirs*/)(Theirs...), std::string_view name) {
  return (name == ours.name || name == ours.older_name) && (passed_alike<Ours, Theirs>() && ...);
}

#define FUNCTION(ours, theirs) static_assert(declares(ours, theirs, #theirs))
#define MEMBER(Ours, ours, Theirs, theirs) \
  static_assert(offsetof(Ours, ours) == offsetof(Theirs, theirs) && sizeof(Ours::ours) == sizeof(Theirs::theirs))

static_assert(same(kSuccess, NVML_SUCCESS));
static_assert(same(kInvalidArgument, NVML_ERROR_INVALID_ARGUMENT));
static_assert(same(kNotSupported, NVML_ERROR_NOT_SUPPORTED));
static_assert(same(kNoPermission, NVML_ERROR_NO_PERMISSION));
static_assert(same(kNotFound, NVML_ERROR_NOT_FOUND));
static_assert(same(kInsufficientSize, NVML_ERROR_INSUFFICIENT_SIZE));
static_assert(same(kLibraryNotFound, NVML_ERROR_LIBRARY_NOT_FOUND));
static_assert(same(kFunctionNotFound, NVML_ERROR_FUNCTION_NOT_FOUND));
static_assert(same(kGpuIsLost, NVML_ERROR_GPU_IS_LOST));
static_assert(same(kResetRequired, NVML_ERROR_RESET_REQUIRED));
static_assert(same(kTextSize, NVML_DEVICE_UUID_V2_BUFFER_SIZE));
static_assert(same(kNotAvailable, NVML_VALUE_NOT_AVAILABLE));
static_assert(same(kComputeProhibited, NVML_COMPUTEMODE_PROHIBITED));
static_assert(same(kVirtualGpu, NVML_GPU_VIRTUALIZATION_MODE_VGPU));
static_assert(same(kCorrected, NVML_MEMORY_ERROR_TYPE_CORRECTED));
static_assert(same(kUncorrected, NVML_MEMORY_ERROR_TYPE_UNCORRECTED));
static_assert(same(kSinceDriverLoad, NVML_VOLATILE_ECC));
static_assert(same(kRetiredForSingleBits, NVML_PAGE_RETIREMENT_CAUSE_MULTIPLE_SINGLE_BIT_ECC_ERRORS));
static_assert(same(kRetiredForDoubleBit, NVML_PAGE_RETIREMENT_CAUSE_DOUBLE_BIT_ECC_ERROR));
static_assert(same(kCoreSensor, NVML_TEMPERATURE_GPU));
static_assert(same(kSlowdownThreshold, NVML_TEMPERATURE_THRESHOLD_SLOWDOWN));
static_assert(same(kMemoryThreshold, NVML_TEMPERATURE_THRESHOLD_MEM_MAX));
static_assert(same(kSmClock, NVML_CLOCK_SM));
static_assert(same(kLinkToSwitch, NVML_NVLINK_DEVICE_TYPE_SWITCH));
static_assert(same(kEventIdle, nvmlClocksEventReasonGpuIdle));
static_assert(same(kEventPowerCap, nvmlClocksEventReasonSwPowerCap));
static_assert(same(kEventHardwareSlowdown, nvmlClocksThrottleReasonHwSlowdown));
static_assert(same(kEventSoftwareThermal, nvmlClocksEventReasonSwThermalSlowdown));
static_assert(same(kEventHardwareThermal, nvmlClocksThrottleReasonHwThermalSlowdown));
static_assert(same(kEventPowerBrake, nvmlClocksThrottleReasonHwPowerBrakeSlowdown));
static_assert(same(kFieldFlitCrcTotal, NVML_FI_DEV_NVLINK_CRC_FLIT_ERROR_COUNT_TOTAL));
static_assert(same(kFieldReplayTotal, NVML_FI_DEV_NVLINK_REPLAY_ERROR_COUNT_TOTAL));
static_assert(same(kFieldRecoveryTotal, NVML_FI_DEV_NVLINK_RECOVERY_ERROR_COUNT_TOTAL));
static_assert(same(kFieldMemoryTemperature, NVML_FI_DEV_MEMORY_TEMP));
static_assert(same(kFieldLinkReplay, NVML_FI_DEV_NVLINK_ERROR_DL_REPLAY));
static_assert(same(kFieldLinkRecovery, NVML_FI_DEV_NVLINK_ERROR_DL_RECOVERY));
static_assert(same(kFieldLinkCrc, NVML_FI_DEV_NVLINK_ERROR_DL_CRC));
static_assert(same(kFieldLink5ReceiveErrors, NVML_FI_DEV_NVLINK_COUNT_RCV_ERRORS));
static_assert(same(kFieldLink5Recovery, NVML_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_EVENTS));
static_assert(same(kFieldRecoveryAction, NVML_FI_DEV_GET_GPU_RECOVERY_ACTION));
static_assert(same(kValueUnsignedLong, NVML_VALUE_TYPE_UNSIGNED_LONG));
static_assert(same(kValueSignedLongLong, NVML_VALUE_TYPE_SIGNED_LONG_LONG));
static_assert(kMaxNvLinks >= NVML_NVLINK_MAX_LINKS);
static_assert(same(versioned<MemoryV2>(2), nvmlMemory_v2));
static_assert(same(versioned<FabricInfoV2>(2), nvmlGpuFabricInfo_v2));
static_assert(same(versioned<SramStatus>(1), nvmlEccSramErrorStatus_v1));
static_assert(NVML_GPU_FABRIC_STATE_NOT_STARTED == 1 && NVML_GPU_FABRIC_STATE_COMPLETED == 3);

MEMBER(PciInfo, domain, nvmlPciInfo_t, domain);
MEMBER(PciInfo, bus, nvmlPciInfo_t, bus);
MEMBER(PciInfo, device, nvmlPciInfo_t, device);
MEMBER(PciInfo, bus_id, nvmlPciInfo_t, busId);
MEMBER(FabricInfo, status, nvmlGpuFabricInfo_t, status);
MEMBER(FabricInfo, state, nvmlGpuFabricInfo_t, state);
MEMBER(FabricInfoV2, info.state, nvmlGpuFabricInfo_v2_t, state);
MEMBER(FabricInfoV2, health_mask, nvmlGpuFabricInfo_v2_t, healthMask);
MEMBER(SramStatus, threshold_exceeded, nvmlEccSramErrorStatus_t, bThresholdExceeded);
MEMBER(Memory, total, nvmlMemory_t, total);
MEMBER(Memory, used, nvmlMemory_t, used);
MEMBER(MemoryV2, total, nvmlMemory_v2_t, total);
MEMBER(MemoryV2, used, nvmlMemory_v2_t, used);
MEMBER(Process, pid, nvmlProcessInfo_v1_t, pid);
MEMBER(Process, memory, nvmlProcessInfo_v1_t, usedGpuMemory);
MEMBER(ProcessV2, pid, nvmlProcessInfo_t, pid);
MEMBER(ProcessV2, memory, nvmlProcessInfo_t, usedGpuMemory);
MEMBER(Utilization, gpu, nvmlUtilization_t, gpu);
MEMBER(FieldValue, field, nvmlFieldValue_t, fieldId);
MEMBER(FieldValue, scope, nvmlFieldValue_t, scopeId);
MEMBER(FieldValue, type, nvmlFieldValue_t, valueType);
MEMBER(FieldValue, code, nvmlFieldValue_t, nvmlReturn);
MEMBER(FieldValue, value, nvmlFieldValue_t, value);

FUNCTION(kInit, nvmlInit_v2);
FUNCTION(kDriverVersion, nvmlSystemGetDriverVersion);
FUNCTION(kCudaVersion, nvmlSystemGetCudaDriverVersion);
FUNCTION(kCount, nvmlDeviceGetCount_v2);
FUNCTION(kByIndex, nvmlDeviceGetHandleByIndex_v2);
FUNCTION(kByUuid, nvmlDeviceGetHandleByUUID);
FUNCTION(kUuid, nvmlDeviceGetUUID);
FUNCTION(kName, nvmlDeviceGetName);
FUNCTION(kSerial, nvmlDeviceGetSerial);
FUNCTION(kVbios, nvmlDeviceGetVbiosVersion);
FUNCTION(kPciInfo, nvmlDeviceGetPciInfo_v3);
FUNCTION(kCapability, nvmlDeviceGetCudaComputeCapability);
FUNCTION(kMemory, nvmlDeviceGetMemoryInfo);
FUNCTION(kMemoryV2, nvmlDeviceGetMemoryInfo_v2);
FUNCTION(kDisplayActive, nvmlDeviceGetDisplayActive);
FUNCTION(kComputeMode, nvmlDeviceGetComputeMode);
FUNCTION(kVirtualization, nvmlDeviceGetVirtualizationMode);
FUNCTION(kChipToChip, nvmlDeviceGetC2cModeInfoV);
FUNCTION(kMigMode, nvmlDeviceGetMigMode);
FUNCTION(kMigSlots, nvmlDeviceGetMaxMigDeviceCount);
FUNCTION(kMigByIndex, nvmlDeviceGetMigDeviceHandleByIndex);
FUNCTION(kComputeProcesses, nvmlDeviceGetComputeRunningProcesses);
FUNCTION(kGraphicsProcesses, nvmlDeviceGetGraphicsRunningProcesses);
FUNCTION(kComputeProcessesV3, nvmlDeviceGetComputeRunningProcesses_v3);
FUNCTION(kGraphicsProcessesV3, nvmlDeviceGetGraphicsRunningProcesses_v3);
FUNCTION(kUtilization, nvmlDeviceGetUtilizationRates);
FUNCTION(kMaxPcieGeneration, nvmlDeviceGetMaxPcieLinkGeneration);
FUNCTION(kMaxPcieWidth, nvmlDeviceGetMaxPcieLinkWidth);
FUNCTION(kPcieGeneration, nvmlDeviceGetCurrPcieLinkGeneration);
FUNCTION(kPcieWidth, nvmlDeviceGetCurrPcieLinkWidth);
FUNCTION(kPcieReplays, nvmlDeviceGetPcieReplayCounter);
FUNCTION(kPowerLimit, nvmlDeviceGetEnforcedPowerLimit);
FUNCTION(kDefaultPowerLimit, nvmlDeviceGetPowerManagementDefaultLimit);
FUNCTION(kPower, nvmlDeviceGetPowerUsage);
FUNCTION(kTemperature, nvmlDeviceGetTemperature);
FUNCTION(kTemperatureThreshold, nvmlDeviceGetTemperatureThreshold);
FUNCTION(kClock, nvmlDeviceGetClockInfo);
FUNCTION(kApplicationClock, nvmlDeviceGetApplicationsClock);
FUNCTION(kDefaultApplicationClock, nvmlDeviceGetDefaultApplicationsClock);
FUNCTION(kClockEvents, nvmlDeviceGetCurrentClocksEventReasons);
FUNCTION(kClockEvents, nvmlDeviceGetCurrentClocksThrottleReasons);
FUNCTION(kEccMode, nvmlDeviceGetEccMode);
FUNCTION(kEccErrors, nvmlDeviceGetTotalEccErrors);
FUNCTION(kSramStatus, nvmlDeviceGetSramEccErrorStatus);
FUNCTION(kRemappedRows, nvmlDeviceGetRemappedRows);
FUNCTION(kRetiredPages, nvmlDeviceGetRetiredPages);
FUNCTION(kRetirementPending, nvmlDeviceGetRetiredPagesPendingStatus);
FUNCTION(kNvLinkState, nvmlDeviceGetNvLinkState);
FUNCTION(kNvLinkRemoteType, nvmlDeviceGetNvLinkRemoteDeviceType);
FUNCTION(kFabricInfo, nvmlDeviceGetGpuFabricInfo);
FUNCTION(kFieldValues, nvmlDeviceGetFieldValues);

#ifdef NVML_NVLINK_STATE_ACTIVE_TRAFFIC_DISABLED  // the first headers of CUDA 13 lack these
static_assert(same(versioned<RepairStatus>(1), nvmlRepairStatus_v1));
MEMBER(RepairStatus, channel_pending, nvmlRepairStatus_t, bChannelRepairPending);
MEMBER(RepairStatus, tpc_pending, nvmlRepairStatus_t, bTpcRepairPending);
FUNCTION(kRepairStatus, nvmlDeviceGetRepairStatus);
FUNCTION(kUnrepairableMemory, nvmlDeviceGetUnrepairableMemoryFlag_v1);
#endif

}  // namespace
}  // namespace muster::nvml

#endif
