// gpu.inventory: the GPUs that should be there are there, and the job can have them.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "common/text.h"
#include "coordinator/checks/gpu/availability.h"
#include "coordinator/checks/gpu/gpu_count.h"
#include "coordinator/checks/gpu/health_history.h"
#include "coordinator/checks/gpu/selection.h"
#include "coordinator/checks/gpu/targets.h"

namespace muster {
namespace {

Finding busy_gpu(const v1::Gpu& gpu) {
  std::vector<std::string> users;
  for (const auto& process : gpu.compute_processes()) {
    if (competes_for(gpu, process)) users.push_back(describe(process));
  }
  return {.id = "gpu.busy",
          .severity = v1::ERROR,
          .summary = "another process is using the GPU, so it was not tested",
          .evidence = !users.empty()
                          ? join(users, ", ")
                          : fmt::format("{}% busy, with {:.0f} MiB held by a process that is not visible here",
                                        gpu.utilization_percent(), gpu.memory_unowned_mib()),
          .fix = "wait for that process or end it, or choose other GPUs with --devices",
          .action = v1::RETEST};
}

std::optional<Finding> partitioned_gpu(const v1::Gpu& gpu, const GpuSelection& selection) {
  if (!gpu.mig_uuids().empty() && lower(selection.value).find("mig-") != std::string::npos) return std::nullopt;
  return Finding{.id = "gpu.mig_enabled",
                 .severity = gpu.mig_uuids().empty() ? v1::FAIL : v1::WARN,
                 .summary = "the GPU is in MIG mode, so no job can have all of it",
                 .evidence = fmt::format("it has {}", count_of(gpu.mig_uuids_size(), "MIG instance")),
                 .fix = "turn MIG off (nvidia-smi -i INDEX -mig 0), or give the job an instance by its UUID"};
}

std::optional<Finding> obstacle_of(const v1::Node& node, const v1::Gpu& gpu, const GpuSelection& selection) {
  switch (state_of(node, gpu)) {
    case GpuState::kBroken:
      return lost_gpu(gpu.error());
    case GpuState::kBusy:
      return busy_gpu(gpu);
    case GpuState::kPartitioned:
      return partitioned_gpu(gpu, selection);
    case GpuState::kProhibited:
      return Finding{.id = "gpu.compute_prohibited",
                     .summary = "the GPU's compute mode forbids CUDA programs",
                     .evidence = "its compute mode is Prohibited",
                     .fix = "run nvidia-smi -i INDEX -c DEFAULT, or leave the GPU out with --devices"};
    case GpuState::kFree:
      break;
  }
  return std::nullopt;
}

// A fault in a GPU that the job does not use is worth a look, and does not stop the job.
void find_obstacles(const RunView& run, const v1::Node& node, const GpuSelection& selection, bool all_count,
                    ResultDraft& result) {
  for (const auto& gpu : node.fingerprint().gpus()) {
    const bool chosen = std::find(selection.gpus.begin(), selection.gpus.end(), &gpu) != selection.gpus.end();
    if (!chosen && gpu.error().empty()) continue;
    auto finding = obstacle_of(node, gpu, selection);
    if (!finding) continue;
    if (finding->severity == v1::ERROR && !loads_gpus(run)) {
      result.note(fmt::format("GPU {} is in use: {}", gpu.index(), finding->evidence));
      continue;
    }
    if (!chosen && !all_count) finding->severity = v1::WARN;
    finding->nodes = {node.name()};
    finding->part = part_of(gpu);
    result.find(std::move(*finding));
  }
}

void find_unlisted(const v1::Node& node, bool all_count, ResultDraft& result) {
  const auto& facts = node.fingerprint();
  const auto unlisted = unlisted_gpus(node);
  const auto nameless = [](const v1::Gpu& gpu) { return gpu.pci_address().empty(); };
  if (std::ssize(unlisted) <= std::count_if(facts.gpus().begin(), facts.gpus().end(), nameless)) return;

  for (const auto* device : unlisted) {
    const auto is_driven_twin = [&](const v1::PciGpu& other) {
      return other.device_id() == device->device_id() && other.kernel_driver() == "nvidia";
    };
    // An old card for the console, which the driver of the others does not support.
    if (!facts.gpus().empty() && std::none_of(facts.pci_gpus().begin(), facts.pci_gpus().end(), is_driven_twin)) {
      result.note(fmt::format("the NVIDIA device of another model at {} is not in use", device->pci_address()));
      continue;
    }
    result.find({.id = "gpu.not_listed",
                 .severity = all_count ? v1::FAIL : v1::WARN,
                 .nodes = {node.name()},
                 .part = {.component = "GPU " + device->pci_address(), .pci_address = device->pci_address()},
                 .summary = "a GPU is on the PCI bus, and the driver does not list it",
                 .evidence = fmt::format("{} is bound to {}; the driver lists {} of {}", device->pci_address(),
                                         device->kernel_driver().empty() ? "no driver" : device->kernel_driver(),
                                         facts.gpus_size(), facts.pci_gpus_size()),
                 .fix = "look for NVRM lines in the kernel log and power-cycle the node; if it stays, replace the GPU",
                 .action = device->kernel_driver() == "nvidia" || !facts.gpus().empty() ? v1::DRAIN : v1::FIX});
  }
}

// A UUID is one node's, so the others cannot be asked to have it.
std::set<std::string> devices_on_some_node(const RunView& run) {
  std::set<std::string> found;
  for (const auto* node : run.nodes()) {
    for (const auto& gpu : node->fingerprint().gpus()) {
      for (const auto& entry : run.inputs().devices()) {
        if (names_by_uuid(entry, gpu)) found.insert(entry);
      }
    }
  }
  return found;
}

void find_unmatched(const RunView& run, const v1::Node& node, const GpuSelection& selection, ResultDraft& result) {
  const bool by_option = selection.source == kDevicesOption;
  if (!by_option && node.fingerprint().gpus().empty()) return;
  for (const auto& entry : selection.unmatched) {
    if (by_option && !parse_number<unsigned>(entry) && run.remembered(devices_on_some_node).contains(entry)) continue;
    result.find({.id = "gpu.no_such_device",
                 .severity = by_option || selection.gpus.empty() ? v1::FAIL : v1::WARN,
                 .nodes = {node.name()},
                 .summary = fmt::format("{} names {}, and there is no such GPU", selection.source, in_quotes(entry)),
                 .evidence = fmt::format("the driver lists {}", count_of(node.fingerprint().gpus_size(), "GPU")),
                 .fix = fmt::format("correct {}; nvidia-smi -L shows the indices and UUIDs", selection.source)});
  }
}

void count_working(const RunView& run, const v1::Node& node, ResultDraft& result) {
  const auto& gpus = node.fingerprint().gpus();
  const auto working = std::count_if(gpus.begin(), gpus.end(), [](const auto& gpu) { return gpu.error().empty(); });
  auto& measurement = result.measure("gpus", static_cast<double>(working), "GPUs");
  if (const auto expected = expected_gpus(run, node)) {
    measurement.set_expected(*expected);
    measurement.set_reference("policy");
  }
}

void take_inventory(const RunView& run, const v1::Node& node, ResultDraft& result) {
  const GpuSelection selection = select_gpus(run, node);
  const bool expected = expected_gpus(run, node).value_or(0) > 0;
  if (wants_no_gpu(selection) && !expected) {
    result.skip(why_no_gpu(node, selection));
    return;
  }
  if (auto fault = driver_fault(node)) {
    result.find(std::move(*fault));
    return;
  }
  if (auto hidden = hidden_gpus(node)) result.find(std::move(*hidden));
  const bool all_count = expected || selection.source.empty() || !selection.unmatched.empty();
  find_obstacles(run, node, selection, all_count, result);
  find_unlisted(node, all_count, result);
  find_unmatched(run, node, selection, result);
  if (selection.gpus.empty()) {
    result.skip(why_no_gpu(node, selection));
  } else {
    count_working(run, node, result);
  }
}

void assess_inventory(const RunView& run, Assessment& out) {
  const auto failed_listings = failed_gpu_listings(run);
  const auto missing = find_missing_gpus(run);
  for (const auto* node : run.nodes()) {
    auto& result = out.add({node->name()});
    if (const auto failed = failed_listings.find(node->name()); failed != failed_listings.end()) {
      result.task_failed(*failed->second);
      continue;
    }
    take_inventory(run, *node, result);
    if (const auto found = missing.find(node->name()); found != missing.end()) result.find(found->second);
  }
}

const CheckRegistration kInventoryCheck({.id = "gpu.inventory",
                                         .purpose = "Every GPU that should be there is listed, working and free",
                                         .assess = assess_inventory});

}  // namespace
}  // namespace muster
