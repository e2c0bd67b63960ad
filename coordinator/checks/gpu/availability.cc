#include "coordinator/checks/gpu/availability.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/text.h"

namespace muster {
namespace {

constexpr int kNvmlLibraryNotFound = 12;
constexpr int kNvmlVersionMismatch = 18;

// A container does not see other containers' processes, only the work that they do.
bool has_hidden_user(const v1::Node& node, const v1::Gpu& gpu) {
  const bool desktop = gpu.drives_display() || node.fingerprint().os().wsl();
  return !desktop && !gpu.virtual_gpu() && gpu.utilization_percent() >= 10 && gpu.memory_unowned_mib() > 1024;
}

// NVIDIA_VISIBLE_DEVICES cannot say it: images set that for jobs which get a share, and CDI overwrites it.
bool should_see_all_gpus(const v1::Node& node) { return agent_variable(node, "MUSTER_SEES_ALL_GPUS") == "1"; }

bool is_kept_for_others(const v1::Node& node, const v1::PciGpu& device) {
  const auto& facts = node.fingerprint();
  const auto& driver = device.kernel_driver();
  if (driver.find("vfio") != std::string::npos || driver == "pci-stub" || driver == "pciback") return true;
  const auto& withheld = facts.driver().withheld_gpus();
  if (std::find(withheld.begin(), withheld.end(), device.pci_address()) != withheld.end()) return true;
  // A container sees the host's whole bus, but can have been given only what NVIDIA's driver holds.
  return !facts.os().container().empty() && driver != "nvidia" && !should_see_all_gpus(node) &&
         agent_variable(node, "NVIDIA_VISIBLE_DEVICES") != "all";
}

Finding no_kernel_driver(const v1::Node& node, size_t gpus) {
  return {.id = "gpu.no_driver",
          .nodes = {node.name()},
          .summary = "the NVIDIA kernel module is not loaded",
          .evidence = fmt::format("{} on the bus, and no module in kernel {}", count_of(gpus, "GPU"),
                                  node.fingerprint().os().kernel()),
          .fix = "install the driver or build it for this kernel (dkms autoinstall), then run modprobe nvidia"};
}

Finding nvml_unusable(const v1::Node& node) {
  const auto& driver = node.fingerprint().driver();
  const bool missing = driver.nvml_code() == kNvmlLibraryNotFound;
  return {.id = "gpu.driver_unusable",
          .nodes = {node.name()},
          .summary = missing ? "the NVIDIA driver's libraries are missing" : "the NVIDIA driver does not start",
          .evidence = "NVML: " + driver.nvml_error(),
          .fix = missing ? "install the libraries of the loaded driver's version, or mount them into the container"
                         : "look for NVRM lines in the kernel log, and for a stubs folder in LD_LIBRARY_PATH"};
}

bool is_driver_at_fault(const v1::Node& node) {
  return driver_fault(node) || (node.fingerprint().gpus().empty() && !unlisted_gpus(node).empty());
}

}  // namespace

bool competes_for(const v1::Gpu& gpu, const v1::GpuProcess& process) {
  if (process.graphics() && gpu.drives_display()) return false;
  return !process.name().starts_with("nvidia-cuda-mps") || process.memory_mib() > 256;
}

std::string describe(const v1::GpuProcess& process) {
  return fmt::format("{} (pid {}, {:.0f} MiB)", process.name().empty() ? "a process" : process.name(), process.pid(),
                     process.memory_mib());
}

GpuState state_of(const v1::Node& node, const v1::Gpu& gpu) {
  if (!gpu.error().empty()) return GpuState::kBroken;
  if (gpu.compute_mode() == v1::Gpu::PROHIBITED) return GpuState::kProhibited;
  if (gpu.mig_enabled()) return GpuState::kPartitioned;
  const auto& processes = gpu.compute_processes();
  const bool used =
      std::any_of(processes.begin(), processes.end(), [&](const auto& p) { return competes_for(gpu, p); });
  return used || has_hidden_user(node, gpu) ? GpuState::kBusy : GpuState::kFree;
}

Finding lost_gpu(const std::string& error) {
  return {.id = "gpu.lost",
          .summary = "the driver cannot reach the GPU",
          .evidence = error,
          .fix = "power-cycle the node; if it happens again, check the GPU's seating and power, or replace it",
          .action = v1::DRAIN};
}

std::map<std::string, const v1::Trial*> failed_gpu_listings(const RunView& run) {
  std::map<std::string, const v1::Trial*> failed;
  for (const auto* trial : run.trials(kFingerprintStep)) {
    if (trial->outcome().has_failure() && trial->task().spec().Is<v1::ListGpusTask>()) {
      failed.emplace(trial->task().node(), trial);
    }
  }
  return failed;
}

std::vector<const v1::PciGpu*> unlisted_gpus(const v1::Node& node) {
  const auto& facts = node.fingerprint();
  std::vector<const v1::PciGpu*> unlisted;
  for (const auto& device : facts.pci_gpus()) {
    const auto is_it = [&](const v1::Gpu& gpu) { return gpu.pci_address() == device.pci_address(); };
    if (std::none_of(facts.gpus().begin(), facts.gpus().end(), is_it) && !is_kept_for_others(node, device)) {
      unlisted.push_back(&device);
    }
  }
  return unlisted;
}

Finding version_mismatch(const v1::Node& node) {
  const auto& driver = node.fingerprint().driver();
  const auto or_unknown = [](const std::string& version) { return version.empty() ? "of unknown version" : version; };
  return {.id = "gpu.driver_mismatch",
          .nodes = {node.name()},
          .summary = "the NVIDIA kernel module and its libraries differ in version",
          .evidence = fmt::format("the loaded module is {} and the NVML library is {}",
                                  or_unknown(driver.module_version()), or_unknown(driver.library_version())),
          .fix = "reboot, and pin the driver's packages; if the two still differ, install the driver again"};
}

Finding other_kernel_driver(const v1::Node& node, const v1::PciGpu& device) {
  return {.id = "gpu.wrong_driver",
          .nodes = {node.name()},
          .summary = fmt::format("{} holds the GPUs in place of NVIDIA's driver", device.kernel_driver()),
          .evidence = fmt::format("{} is bound to {}", device.pci_address(), device.kernel_driver()),
          .fix = "blacklist nouveau and nova_core in /etc/modprobe.d, rebuild the initramfs and reboot"};
}

std::optional<Finding> driver_fault(const v1::Node& node) {
  const auto& facts = node.fingerprint();
  if (!facts.gpus().empty()) return std::nullopt;
  const auto unlisted = unlisted_gpus(node);
  const bool given_none = unlisted.empty() && !facts.pci_gpus().empty();
  if (facts.driver().nvml_code() == kNvmlVersionMismatch && !given_none) return version_mismatch(node);
  if (unlisted.empty()) return std::nullopt;

  const auto bound_to_nvidia = [](const v1::PciGpu* device) { return device->kernel_driver() == "nvidia"; };
  if (std::none_of(unlisted.begin(), unlisted.end(), bound_to_nvidia)) {
    for (const auto* device : unlisted) {
      if (!device->kernel_driver().empty()) return other_kernel_driver(node, *device);
    }
    if (facts.driver().module_version().empty()) return no_kernel_driver(node, unlisted.size());
  }
  if (!facts.driver().nvml_error().empty()) return nvml_unusable(node);
  return std::nullopt;
}

std::optional<Finding> hidden_gpus(const v1::Node& node) {
  const auto& withheld = node.fingerprint().driver().withheld_gpus();
  if (withheld.empty() || !should_see_all_gpus(node)) return std::nullopt;
  return Finding{.id = "gpu.hidden",
                 .severity = v1::ERROR,
                 .nodes = {node.name()},
                 .summary = "the agent should see all of the node's GPUs, and its container lacks some",
                 .evidence = fmt::format("{} of {} on the bus: {}", withheld.size(), node.fingerprint().pci_gpus_size(),
                                         join(withheld, ", ")),
                 .fix =
                     "run the agent under NVIDIA's runtime (agent.runtimeClassName=nvidia) and restart it; if "
                     "some GPUs stay away, compare nvidia-smi -L on the host"};
}

std::string why_no_gpu(const v1::Node& node, const GpuSelection& selection) {
  const auto& facts = node.fingerprint();
  if (facts.gpus().empty() && facts.pci_gpus().empty()) return "no NVIDIA GPU";
  if (facts.gpus().empty() && !wants_no_gpu(selection)) return "the node's GPUs are kept for other jobs or guests";
  return fmt::format("{} is {}, which selects no GPU", selection.source, in_quotes(selection.value));
}

void report_nodes_without_gpus(const RunView& run, Assessment& out) {
  const auto failed_listings = failed_gpu_listings(run);
  std::map<std::string, std::vector<std::string>> skipped;
  for (const auto* node : run.nodes()) {
    const GpuSelection selection = select_gpus(run, *node);
    if (!selection.gpus.empty()) continue;
    if (failed_listings.contains(node->name())) {
      out.add({node->name()}).not_measured("the GPUs could not be listed");
    } else if (!wants_no_gpu(selection) && is_driver_at_fault(*node)) {
      out.add({node->name()}).not_measured("the driver lists no GPU");
    } else {
      skipped[why_no_gpu(*node, selection)].push_back(node->name());
    }
  }
  for (const auto& [reason, nodes] : skipped) out.add(nodes).skip(reason);
}

}  // namespace muster
