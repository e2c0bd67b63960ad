// The part of NVML's interface that Muster uses, so that the build needs no CUDA. Where nvml.h is installed,
// tests/nvml/layout.cc holds these declarations against it.
#pragma once

namespace muster::nvml {

using Device = struct OpaqueDevice*;
using Count = unsigned long long;

enum Code : int {
  kSuccess = 0,
  kInvalidArgument = 2,
  kNotSupported = 3,
  kNoPermission = 4,
  kNotFound = 6,
  kInsufficientSize = 7,
  kLibraryNotFound = 12,
  kFunctionNotFound = 13,
  kGpuIsLost = 15,
  kResetRequired = 16,
};

inline constexpr unsigned kTextSize = 96;
inline constexpr unsigned kMaxNvLinks = 36;
inline constexpr Count kNotAvailable = ~Count{0};

inline constexpr unsigned kComputeProhibited = 2;
inline constexpr unsigned kVirtualGpu = 2;
inline constexpr unsigned kCorrected = 0;
inline constexpr unsigned kUncorrected = 1;
inline constexpr unsigned kSinceDriverLoad = 0;
inline constexpr unsigned kRetiredForSingleBits = 0;
inline constexpr unsigned kRetiredForDoubleBit = 1;
inline constexpr unsigned kCoreSensor = 0;
inline constexpr unsigned kSlowdownThreshold = 1;
inline constexpr unsigned kMemoryThreshold = 2;
inline constexpr unsigned kSmClock = 1;
inline constexpr unsigned kLinkToSwitch = 2;

inline constexpr Count kEventIdle = 0x1;
inline constexpr Count kEventPowerCap = 0x4;
inline constexpr Count kEventHardwareSlowdown = 0x8;
inline constexpr Count kEventSoftwareThermal = 0x20;
inline constexpr Count kEventHardwareThermal = 0x40;
inline constexpr Count kEventPowerBrake = 0x80;

inline constexpr unsigned kFieldFlitCrcTotal = 38;
inline constexpr unsigned kFieldReplayTotal = 52;
inline constexpr unsigned kFieldRecoveryTotal = 59;
inline constexpr unsigned kFieldMemoryTemperature = 82;
inline constexpr unsigned kFieldLinkReplay = 161;
inline constexpr unsigned kFieldLinkRecovery = 162;
inline constexpr unsigned kFieldLinkCrc = 163;
inline constexpr unsigned kFieldLink5ReceiveErrors = 208;
inline constexpr unsigned kFieldLink5Recovery = 215;
inline constexpr unsigned kFieldRecoveryAction = 230;

inline constexpr unsigned kValueUnsignedLong = 2;
inline constexpr unsigned kValueSignedLongLong = 4;

template <typename Struct>
constexpr unsigned versioned(unsigned version) {
  return sizeof(Struct) | (version << 24U);
}

// NOLINTBEGIN(*-avoid-c-arrays): these are C's layouts
struct PciInfo {
  char legacy_bus_id[16];
  unsigned domain, bus, device, device_id, subsystem_id;
  char bus_id[32];
};

struct FabricInfo {
  unsigned char cluster_uuid[16];
  int status;
  unsigned clique;
  unsigned char state;
};

struct FabricInfoV2 {
  unsigned version;
  FabricInfo info;
  unsigned health_mask;
};

struct SramStatus {
  unsigned version;
  Count counts[11];
  unsigned threshold_exceeded;
};
// NOLINTEND(*-avoid-c-arrays)

struct RepairStatus {
  unsigned version, channel_pending, tpc_pending;
};

struct Memory {
  Count total, free, used;
};

struct MemoryV2 {
  unsigned version;
  Count total, reserved, free, used;
};

struct Process {
  unsigned pid;
  Count memory;
};

struct ProcessV2 {
  unsigned pid;
  Count memory;
  unsigned gpu_instance, compute_instance;
};

struct Utilization {
  unsigned gpu, memory;
};

struct FieldValue {
  unsigned field, scope;
  long long timestamp, latency;
  unsigned type;
  int code;
  Count value;
};

// A function that returns a Code. A driver that lacks it may have it under its older name.
template <typename... Arguments>
struct Function {
  const char* name;
  const char* older_name = nullptr;
};

using GetNumber = Function<Device, unsigned*>;
using GetNumberOf = Function<Device, unsigned, unsigned*>;
using GetPair = Function<Device, unsigned*, unsigned*>;
using GetText = Function<Device, char*, unsigned>;
template <typename Entry>
using GetList = Function<Device, unsigned*, Entry*>;

inline constexpr Function<> kInit{"nvmlInit_v2"};
inline constexpr Function<char*, unsigned> kDriverVersion{"nvmlSystemGetDriverVersion"};
inline constexpr Function<int*> kCudaVersion{"nvmlSystemGetCudaDriverVersion"};
inline constexpr Function<unsigned*> kCount{"nvmlDeviceGetCount_v2"};
inline constexpr Function<unsigned, Device*> kByIndex{"nvmlDeviceGetHandleByIndex_v2"};
inline constexpr Function<const char*, Device*> kByUuid{"nvmlDeviceGetHandleByUUID"};

inline constexpr GetText kUuid{"nvmlDeviceGetUUID"};
inline constexpr GetText kName{"nvmlDeviceGetName"};
inline constexpr GetText kSerial{"nvmlDeviceGetSerial"};
inline constexpr GetText kVbios{"nvmlDeviceGetVbiosVersion"};
inline constexpr Function<Device, PciInfo*> kPciInfo{"nvmlDeviceGetPciInfo_v3"};
inline constexpr Function<Device, int*, int*> kCapability{"nvmlDeviceGetCudaComputeCapability"};
inline constexpr Function<Device, Memory*> kMemory{"nvmlDeviceGetMemoryInfo"};
inline constexpr Function<Device, MemoryV2*> kMemoryV2{"nvmlDeviceGetMemoryInfo_v2"};
inline constexpr GetNumber kDisplayActive{"nvmlDeviceGetDisplayActive"};
inline constexpr GetNumber kComputeMode{"nvmlDeviceGetComputeMode"};
inline constexpr GetNumber kVirtualization{"nvmlDeviceGetVirtualizationMode"};
inline constexpr GetNumber kChipToChip{"nvmlDeviceGetC2cModeInfoV"};
inline constexpr GetPair kMigMode{"nvmlDeviceGetMigMode"};
inline constexpr GetNumber kMigSlots{"nvmlDeviceGetMaxMigDeviceCount"};
inline constexpr Function<Device, unsigned, Device*> kMigByIndex{"nvmlDeviceGetMigDeviceHandleByIndex"};

inline constexpr GetList<Process> kComputeProcesses{"nvmlDeviceGetComputeRunningProcesses"};
inline constexpr GetList<Process> kGraphicsProcesses{"nvmlDeviceGetGraphicsRunningProcesses"};
inline constexpr GetList<ProcessV2> kComputeProcessesV3{"nvmlDeviceGetComputeRunningProcesses_v3"};
inline constexpr GetList<ProcessV2> kGraphicsProcessesV3{"nvmlDeviceGetGraphicsRunningProcesses_v3"};
inline constexpr Function<Device, Utilization*> kUtilization{"nvmlDeviceGetUtilizationRates"};

inline constexpr GetNumber kMaxPcieGeneration{"nvmlDeviceGetMaxPcieLinkGeneration"};
inline constexpr GetNumber kMaxPcieWidth{"nvmlDeviceGetMaxPcieLinkWidth"};
inline constexpr GetNumber kPcieGeneration{"nvmlDeviceGetCurrPcieLinkGeneration"};
inline constexpr GetNumber kPcieWidth{"nvmlDeviceGetCurrPcieLinkWidth"};
inline constexpr GetNumber kPcieReplays{"nvmlDeviceGetPcieReplayCounter"};

inline constexpr GetNumber kPowerLimit{"nvmlDeviceGetEnforcedPowerLimit"};
inline constexpr GetNumber kDefaultPowerLimit{"nvmlDeviceGetPowerManagementDefaultLimit"};
inline constexpr GetNumber kPower{"nvmlDeviceGetPowerUsage"};
inline constexpr GetNumberOf kTemperature{"nvmlDeviceGetTemperature"};
inline constexpr GetNumberOf kTemperatureThreshold{"nvmlDeviceGetTemperatureThreshold"};
inline constexpr GetNumberOf kClock{"nvmlDeviceGetClockInfo"};
inline constexpr GetNumberOf kApplicationClock{"nvmlDeviceGetApplicationsClock"};
inline constexpr GetNumberOf kDefaultApplicationClock{"nvmlDeviceGetDefaultApplicationsClock"};
inline constexpr Function<Device, Count*> kClockEvents{"nvmlDeviceGetCurrentClocksEventReasons",
                                                       "nvmlDeviceGetCurrentClocksThrottleReasons"};

inline constexpr GetPair kEccMode{"nvmlDeviceGetEccMode"};
inline constexpr Function<Device, unsigned, unsigned, Count*> kEccErrors{"nvmlDeviceGetTotalEccErrors"};
inline constexpr Function<Device, SramStatus*> kSramStatus{"nvmlDeviceGetSramEccErrorStatus"};
inline constexpr Function<Device, unsigned*, unsigned*, unsigned*, unsigned*> kRemappedRows{
    "nvmlDeviceGetRemappedRows"};
inline constexpr Function<Device, RepairStatus*> kRepairStatus{"nvmlDeviceGetRepairStatus"};
inline constexpr GetNumber kUnrepairableMemory{"nvmlDeviceGetUnrepairableMemoryFlag_v1"};
inline constexpr Function<Device, unsigned, unsigned*, Count*> kRetiredPages{"nvmlDeviceGetRetiredPages"};
inline constexpr GetNumber kRetirementPending{"nvmlDeviceGetRetiredPagesPendingStatus"};

inline constexpr GetNumberOf kNvLinkState{"nvmlDeviceGetNvLinkState"};
inline constexpr GetNumberOf kNvLinkRemoteType{"nvmlDeviceGetNvLinkRemoteDeviceType"};
inline constexpr Function<Device, FabricInfo*> kFabricInfo{"nvmlDeviceGetGpuFabricInfo"};
inline constexpr Function<Device, FabricInfoV2*> kFabricInfoV2{"nvmlDeviceGetGpuFabricInfoV"};
inline constexpr Function<Device, int, FieldValue*> kFieldValues{"nvmlDeviceGetFieldValues"};

}  // namespace muster::nvml
