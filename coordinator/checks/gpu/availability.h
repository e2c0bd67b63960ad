// What keeps a GPU, or all of a node's, from taking load.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "coordinator/checks/assessment.h"
#include "coordinator/checks/gpu/selection.h"
#include "coordinator/checks/run_view.h"

namespace muster {

enum class GpuState { kFree, kBusy, kBroken, kProhibited, kPartitioned };

GpuState state_of(const v1::Node& node, const v1::Gpu& gpu);

// False for the programs of a desktop and for an idle MPS server.
bool competes_for(const v1::Gpu& gpu, const v1::GpuProcess& process);

// "python (pid 4242, 512 MiB)"
std::string describe(const v1::GpuProcess& process);

// For a GPU that the driver counts and cannot reach. The caller adds node and part.
Finding lost_gpu(const std::string& error);

// The ListGpusTasks that gave no result, by node. Such a node may well have GPUs.
std::map<std::string, const v1::Trial*> failed_gpu_listings(const RunView& run);

// The GPUs on the bus that NVML does not list, but for those that are kept for a guest or another job.
std::vector<const v1::PciGpu*> unlisted_gpus(const v1::Node& node);

// Two of driver_fault's findings, which the software rules also have evidence for.
Finding version_mismatch(const v1::Node& node);
Finding other_kernel_driver(const v1::Node& node, const v1::PciGpu& device);

// Why the node's driver gives the job none of the GPUs that it has.
std::optional<Finding> driver_fault(const v1::Node& node);

// For an agent that is meant to answer for the whole node.
std::optional<Finding> hidden_gpus(const v1::Node& node);

// The reason to skip a node on which nothing is wrong, and no GPU is the job's.
std::string why_no_gpu(const v1::Node& node, const GpuSelection& selection);

// For the nodes where no GPU is selected: SKIPPED, or an ERROR where the driver is why.
void report_nodes_without_gpus(const RunView& run, Assessment& out);

}  // namespace muster
