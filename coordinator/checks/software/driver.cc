// env.driver: the kernel module, its device files, its libraries and the fabric manager fit together.
#include "coordinator/checks/software/driver.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "common/text.h"
#include "coordinator/checks/gpu/selection.h"
#include "coordinator/checks/software/job_gpus.h"
#include "coordinator/checks/software/tables.h"

namespace muster {
namespace {

constexpr const char* kContainerGpusFix = "start the container with its GPUs (docker run --gpus all)";

// gpu.inventory judges the list wherever NVML answers.
std::optional<Finding> visible_devices_fault(const Setup& setup) {
  const GpuSelection selection = select_gpus(setup.run, setup.node);
  const size_t present = std::max<size_t>(setup.facts.pci_gpus_size(), gpu_device_nodes(setup));
  if (!setup.is_tree() || present == 0) return std::nullopt;
  const auto entries = split(selection.value, ",");
  for (const auto& entry : entries) {
    if (parse_number<unsigned>(entry).value_or(0) < present) continue;
    return Finding{.id = "gpu.no_such_device",
                   .severity = entry == entries.front() ? v1::FAIL : v1::WARN,
                   .summary = fmt::format("{} names {}, and there is no such GPU", selection.source, in_quotes(entry)),
                   .evidence = fmt::format("the node has {}", count_of(present, "GPU")),
                   .fix = fmt::format("correct {}; the indices start at 0", selection.source)};
  }
  return std::nullopt;
}

// A wheel that is only for GPUs falls back to the CPU with no more than a warning.
Finding idle_gpu_build(const Setup& setup, const v1::Framework& framework) {
  const GpuSelection selection = select_gpus(setup.run, setup.node);
  Finding finding{.id = "env.no_gpu",
                  .severity = v1::WARN,
                  .summary = fmt::format("{} is built for GPUs, and the job has none", title_of(framework)),
                  .evidence = "the node shows no NVIDIA GPU",
                  .fix = "run on a node with a GPU, or install the build for the CPU"};
  if (wants_no_gpu(selection)) {
    finding.evidence = fmt::format("{} is {}", selection.source, in_quotes(selection.value));
    finding.fix = "unset " + selection.source + ", unless the job is meant for the CPU";
  } else if (setup.facts.os().wsl()) {
    finding.evidence = "WSL has no /dev/dxg";
    finding.fix = "install NVIDIA's driver in Windows, and use WSL 2";
  } else if (setup.in_container() && !loaded_driver(setup).empty()) {
    finding.severity = setup.for_limits();
    finding.evidence = fmt::format("the host runs driver {}, and this container has no /dev/nvidia0 or other GPU",
                                   loaded_driver(setup));
    finding.fix = kContainerGpusFix;
  } else if (!setup.in_container() && !setup.facts.pci_gpus().empty()) {
    const auto& device = setup.facts.pci_gpus(0);
    finding.severity = setup.for_limits();
    finding.evidence = fmt::format("{} is bound to {}, and kept for a guest or another job", device.pci_address(),
                                   device.kernel_driver());
    finding.fix = "ask the scheduler for a GPU, or bind it to the nvidia module";
  }
  return finding;
}

std::set<std::string> nodes_that_loaded_a_gpu(const RunView& run) {
  std::set<std::string> nodes;
  for (const auto* trial : run.trials("gpu.gemm")) {
    const auto& task = trial->task();
    if (!task.gpus().empty() && !task.watch() && trial->outcome().has_result()) nodes.insert(task.node());
  }
  return nodes;
}

// Muster's own load on a GPU needs the device files and the fabric manager, and shares the job's libcuda unless a
// framework has a search path of its own.
bool has_run_cuda(const Setup& setup) {
  return setup.run.remembered(nodes_that_loaded_a_gpu).contains(setup.node.name());
}

void judge_image_driver(const Setup& setup, NodeResult& result) {
  result.skip("the tree has no /proc or /sys");
  const auto uses_gpu = [&](const v1::Framework* framework) { return will_use_gpu(setup, *framework); };
  if (std::ranges::any_of(setup.frameworks, uses_gpu)) result.find(stub_fault(setup));
}

void judge_driver(const Setup& setup, NodeResult& result) {
  if (is_image(setup)) return judge_image_driver(setup, result);
  if (job_gpu_count(setup) == 0) {
    result.skip("no NVIDIA GPU");
    for (const auto* framework : setup.frameworks) {
      if (is_only_for_gpus(*framework)) result.find(idle_gpu_build(setup, *framework));
    }
    return;
  }
  result.examined();
  if (auto fault = kernel_module_fault(setup)) return result.find(fault);
  result.find(next_boot_fault(setup));
  result.find(visible_devices_fault(setup));
  if (auto fault = device_node_fault(setup); fault && !has_run_cuda(setup)) result.find(fault);
  if (auto fault = driver_library_fault(setup))
    return result.find(fault, setup.frameworks.empty() && has_run_cuda(setup) ? v1::WARN : v1::FAIL);
  if (auto fault = fabric_manager_fault(setup)) result.find(fault, has_run_cuda(setup) ? v1::WARN : v1::FAIL);
}

const CheckRegistration kDriverCheck(
    {.id = "env.driver",
     .purpose = "the NVIDIA module, its device files, its libraries and the fabric manager fit together",
     .reads_software = true,
     .assess = [](const RunView& run, Assessment& out) { assess_setups(run, out, judge_driver); }});

}  // namespace

std::string loaded_driver(const Setup& setup) {
  const auto& loaded = setup.software.driver().loaded_version();
  return loaded.empty() ? setup.facts.driver().version() : loaded;
}

std::optional<Finding> device_node_fault(const Setup& setup) {
  if (setup.facts.os().wsl() || !setup.software.platform().has_dev()) return std::nullopt;
  std::vector<std::string> missing;
  for (const char* path : {"/dev/nvidiactl", "/dev/nvidia-uvm"}) {
    const auto* device = device_node(setup, path);
    if (device == nullptr) missing.emplace_back(path);
    if (device == nullptr || device->accessible()) continue;
    return Finding{.id = "env.device_denied",
                   .severity = setup.for_limits(),
                   .summary = "this user may not open the NVIDIA device files",
                   .evidence = fmt::format("{} cannot be read and written", path),
                   .fix = "add the user to the group that `ls -l /dev/nvidia*` shows, and log in again"};
  }
  if (gpu_device_nodes(setup) == 0) missing.emplace_back("/dev/nvidia0");
  // Outside a container the first CUDA program makes them, through nvidia-modprobe or because it is root's.
  const bool made_on_demand = !setup.in_container() && tool_named(setup, "nvidia-modprobe") != nullptr;
  if (missing.empty() || made_on_demand) return std::nullopt;
  return Finding{.id = "env.device_missing",
                 .severity = setup.in_container() || setup.is_tree() ? setup.for_limits() : v1::WARN,
                 .summary = "CUDA's device files are missing",
                 .evidence = "there is no " + join(missing, " and no "),
                 .fix = setup.in_container()
                            ? std::string("run nvidia-modprobe -u -c 0 on the host, and ") + kContainerGpusFix
                            : "install nvidia-modprobe, and run nvidia-modprobe -u -c 0, which also loads nvidia_uvm"};
}

std::optional<Finding> fabric_manager_fault(const Setup& setup) {
  const auto& driver = setup.software.driver();
  const auto& manager = driver.fabric_manager();
  // It runs on the host, out of the sight of a container and of a process that cannot see the others.
  const bool out_of_sight = setup.in_container() || (!setup.is_tree() && !manager.has_running());
  if (driver.nvswitches() == 0 || out_of_sight) return std::nullopt;
  const std::string version = loaded_driver(setup);
  const std::string start = "systemctl enable --now nvidia-fabricmanager";
  const std::string install = fmt::format("install nvidia-fabricmanager {}, and run {}", version, start);
  const std::string switches = "the node has " + count_of(driver.nvswitches(), "NVSwitch device");
  const Release installed(manager.version());
  if (installed.is_under(version) || installed.is_over(version)) {
    // One that started before its package changed serves until the next boot.
    return Finding{.id = "env.fabric_manager_mismatch",
                   .severity = manager.running() && !setup.facts.gpus().empty() ? v1::WARN : v1::FAIL,
                   .summary = "the fabric manager and the driver differ in version, so the service exits at its start",
                   .evidence = fmt::format("the fabric manager is {} and the driver {}", manager.version(), version),
                   .fix = install};
  }
  if (!manager.running() && (!manager.installed() || manager.has_running())) {
    return Finding{.id = "env.fabric_manager_down",
                   .summary = "the fabric manager is not running, so CUDA fails with error 802",
                   .evidence = fmt::format("{}, and nvidia-fabricmanager is {}", switches,
                                           manager.installed() ? "stopped" : "not installed"),
                   .fix = manager.installed() ? start : install};
  }
  if (manager.enabled() || !manager.installed()) return std::nullopt;
  return Finding{.id = "env.fabric_manager_disabled",
                 .severity = v1::WARN,
                 .summary = "the fabric manager does not start at boot",
                 .evidence = switches + ", and the unit nvidia-fabricmanager is not enabled",
                 .fix = start};
}

}  // namespace muster
