#include "coordinator/checks/gpu/selection.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <tuple>

#include "common/text.h"
#include "coordinator/checks/allocation.h"

namespace muster {
namespace {

using GpuList = std::vector<const v1::Gpu*>;

GpuList listed_gpus(const v1::Node& node) {
  GpuList gpus;
  for (const auto& gpu : node.fingerprint().gpus()) gpus.push_back(&gpu);
  return gpus;
}

// CUDA numbers the fastest model first unless told otherwise. It does not publish its measure; this is a guess at it.
GpuList in_cuda_order(const RunView& run, const v1::Node& node) {
  GpuList gpus = listed_gpus(node);
  auto order = run.job_variable("CUDA_DEVICE_ORDER");
  if (!order) order = agent_variable(node, "CUDA_DEVICE_ORDER");
  const bool described = std::all_of(gpus.begin(), gpus.end(), [](const auto* gpu) { return gpu->error().empty(); });
  if (order == "PCI_BUS_ID" || !described) return gpus;
  const auto strength = [](const v1::Gpu* gpu) {
    constexpr double kMibPerStep = 4096;  // ECC changes the size of one model a little
    return std::tuple(gpu->compute_major(), std::lround(gpu->memory_total_mib() / kMibPerStep));
  };
  std::stable_sort(gpus.begin(), gpus.end(), [&](const auto* a, const auto* b) { return strength(a) > strength(b); });
  return gpus;
}

const v1::Gpu* find_by_uuid(const GpuList& gpus, const std::string& entry) {
  const auto found =
      std::find_if(gpus.begin(), gpus.end(), [&](const auto* gpu) { return names_by_uuid(entry, *gpu); });
  return found != gpus.end() ? *found : nullptr;
}

GpuSelection select_by_index(const v1::Node& node, std::string_view source, const std::vector<std::string>& entries) {
  GpuSelection selection{.source = std::string(source), .value = join(entries, ",")};
  const GpuList gpus = listed_gpus(node);
  for (const auto& entry : entries) {
    const auto index = parse_number<unsigned>(entry);
    const auto found = std::find_if(gpus.begin(), gpus.end(), [&](const auto* gpu) { return gpu->index() == index; });
    if (const auto* gpu = found != gpus.end() ? *found : find_by_uuid(gpus, entry)) {
      selection.gpus.push_back(gpu);
    } else {
      selection.unmatched.push_back(entry);
    }
  }
  return selection;
}

// As CUDA reads the variable: it stops at the first entry that names no GPU.
GpuSelection select_as_cuda(const GpuList& gpus, const std::string& value) {
  GpuSelection selection{.source = "CUDA_VISIBLE_DEVICES", .value = value};
  for (const auto& entry : split(value, ",")) {
    const auto index = parse_number<unsigned>(entry);
    const auto* gpu = index && *index < gpus.size() ? gpus[*index] : find_by_uuid(gpus, entry);
    if (gpu == nullptr) {
      const bool means_none = entry.starts_with('-') || entry == "NoDevFiles" || lower(entry) == "none";
      if (!means_none) selection.unmatched.push_back(entry);
      break;
    }
    selection.gpus.push_back(gpu);
  }
  return selection;
}

GpuSelection select_allocated(const v1::Node& node, const v1::Allocation& allocation) {
  std::vector<std::string> entries(allocation.devices().begin(), allocation.devices().end());
  if (!is_numbered_as_by_scheduler(node))
    std::erase_if(entries, [](const std::string& entry) { return parse_number<unsigned>(entry).has_value(); });
  GpuSelection selection = select_by_index(node, "the job's allocation", entries);
  // A GPU that the scheduler counts on and the node lacks is gpu.missing, and no wrong setting.
  if (allocation.has_expect_gpus() && !selection.gpus.empty()) selection.unmatched.clear();
  return selection;
}

GpuSelection select_unsorted(const RunView& run, const v1::Node& node) {
  const auto* allocation = allocation_of(run, node);
  if (allocation != nullptr && (allocation->shared() || !allocation->devices().empty()))
    return select_allocated(node, *allocation);

  const auto& devices = run.inputs().devices();
  if (!devices.empty()) return select_by_index(node, kDevicesOption, {devices.begin(), devices.end()});

  // A Prolog's own variables have Slurm's indices, and its job has the whole node.
  if (allocation != nullptr && run.inputs().local()) return {.gpus = listed_gpus(node)};

  auto visible = run.job_variable("CUDA_VISIBLE_DEVICES");
  if (!visible) visible = agent_variable(node, "CUDA_VISIBLE_DEVICES");
  if (visible) return select_as_cuda(in_cuda_order(run, node), *visible);

  // Slurm numbers the whole node's GPUs. Where it hides the others, those that are left are the allocation.
  for (const std::string_view name : {"SLURM_STEP_GPUS", "SLURM_JOB_GPUS"}) {
    const auto allocated = agent_variable(node, name);
    if (!allocated || !node.fingerprint().driver().withheld_gpus().empty()) continue;
    auto selection = select_by_index(node, name, split(*allocated, ","));
    if (!selection.gpus.empty() && selection.unmatched.empty()) return selection;
  }
  return {.gpus = listed_gpus(node)};
}

}  // namespace

bool names_by_uuid(const std::string& entry, const v1::Gpu& gpu) {
  constexpr size_t kPrefixSize = std::string_view("GPU-").size();
  // The older name of an instance, which CUDA still takes: MIG-GPU-UUID/1/0.
  if (lower(entry).starts_with("mig-" + lower(gpu.uuid()) + "/")) return !gpu.mig_uuids().empty();
  const auto starts = [start = lower(entry)](const std::string& uuid) { return lower(uuid).starts_with(start); };
  return entry.size() > kPrefixSize &&
         (starts(gpu.uuid()) || std::any_of(gpu.mig_uuids().begin(), gpu.mig_uuids().end(), starts));
}

GpuList visible_gpus(const RunView& run, const v1::Node& node, const std::optional<std::string>& visible) {
  const GpuList gpus = in_cuda_order(run, node);
  return visible ? select_as_cuda(gpus, *visible).gpus : gpus;
}

GpuSelection select_gpus(const RunView& run, const v1::Node& node) {
  GpuSelection selection = select_unsorted(run, node);
  auto& gpus = selection.gpus;
  std::sort(gpus.begin(), gpus.end(), [](const auto* a, const auto* b) { return a->index() < b->index(); });
  gpus.erase(std::unique(gpus.begin(), gpus.end()), gpus.end());
  return selection;
}

}  // namespace muster
