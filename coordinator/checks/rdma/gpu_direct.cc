// net.gpu_direct: nothing stands between a GPU and the GPUs and adapters that it exchanges data with over PCIe.
// Many machines work with these settings, so they warn, and the measured checks decide.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "common/text.h"
#include "coordinator/checks/gpu/nvlink_models.h"
#include "coordinator/checks/rdma/job_ports.h"

namespace muster {
namespace {

using PciPlaces = std::vector<const v1::PciPlace*>;

bool has_nvlink(const v1::Node& node) {
  const auto& gpus = node.fingerprint().gpus();
  return std::any_of(gpus.begin(), gpus.end(), [](const v1::Gpu& gpu) { return nvlink_rate(gpu).has_value(); });
}

// The devices of a node that would write to each other's memory over PCIe.
PciPlaces direct_peers(const RunView& run, const v1::Node& node, const RailPorts& ports) {
  const auto& gpus = node.fingerprint().gpu_direct().gpus();
  const bool between_gpus = gpus.size() > 1 && !has_nvlink(node) && run.job_variable("NCCL_P2P_DISABLE") != "1";
  PciPlaces peers;
  for (const auto& gpu : gpus) {
    if (between_gpus || !ports.empty()) peers.push_back(&gpu);
  }
  for (const auto& each : ports) {
    if (!gpus.empty()) peers.push_back(&each.port->pci());
  }
  return peers;
}

bool translates(const v1::PciPlace* place) { return place->iommu_domain().starts_with("DMA"); }

void judge_iommu(const v1::Node& node, const PciPlaces& peers, ResultDraft& result) {
  const auto first = std::find_if(peers.begin(), peers.end(), translates);
  if (first == peers.end()) return;
  result.find(
      {.id = "net.iommu",
       .severity = v1::WARN,
       .nodes = {node.name()},
       .summary = "the IOMMU translates the GPUs' transfers, which can make peer-to-peer DMA hang or crawl",
       .evidence = fmt::format("{} is in an IOMMU domain of type {}", (*first)->address(), (*first)->iommu_domain()),
       .fix = "boot with iommu=pt, or with intel_iommu=off or amd_iommu=off"});
}

// A root port's redirection changes no route, since traffic between root ports passes the root complex anyway. It
// matters there only where an IOMMU then checks that traffic.
void judge_acs(const v1::Node& node, const PciPlaces& peers, ResultDraft& result) {
  constexpr unsigned kRedirects = 0x0004U | 0x0008U;  // requests, and completions
  std::set<std::string_view> on_the_way;
  for (const auto* peer : peers) {
    for (int depth = peer->iommu_domain().empty() ? 2 : 1; depth < peer->path_size(); ++depth) {
      on_the_way.insert(peer->path(depth));
    }
  }
  std::vector<std::string> redirecting;
  for (const auto& bridge : node.fingerprint().gpu_direct().bridges()) {
    if (!bridge.has_acs_control()) result.note("ACS was not read, which takes root");
    if ((bridge.acs_control() & kRedirects) == 0 || !on_the_way.contains(bridge.address())) continue;
    redirecting.push_back(fmt::format("{} (0x{:04x})", bridge.address(), bridge.acs_control()));
  }
  if (redirecting.empty()) return;
  result.find(
      {.id = "net.acs",
       .severity = v1::WARN,
       .nodes = {node.name()},
       .summary = "ACS diverts the GPUs' peer traffic through the root complex, which can make it hang or crawl",
       .evidence = "ACS redirection is on at " + join(redirecting, ", "),
       .fix = "turn ACS off in the firmware, or at each boot with `setpci -s BRIDGE ECAP_ACS+6.w=0`"});
}

// DMA-BUF takes the open kernel module and Linux 5.12.
void judge_peer_memory(const v1::Node& node, ResultDraft& result) {
  const auto& direct = node.fingerprint().gpu_direct();
  if (!direct.peer_memory_module().empty() || !direct.has_open_kernel_module()) return;
  const auto release = split(node.fingerprint().os().kernel(), ".-");
  const bool old_kernel =
      release.size() >= 2 && std::pair(parse_number<int>(release[0]).value_or(6),
                                       parse_number<int>(release[1]).value_or(0)) < std::pair(5, 12);
  if (direct.open_kernel_module() && !old_kernel) return;
  result.find({.id = "net.no_gpu_direct",
               .severity = v1::WARN,
               .nodes = {node.name()},
               .summary = "GPUDirect RDMA is not available, so network traffic is copied through host memory",
               .evidence = fmt::format("nvidia_peermem is not loaded, and DMA-BUF needs {}",
                                       old_kernel ? "Linux 5.12" : "NVIDIA's open kernel module"),
               .fix = "run `modprobe nvidia_peermem`, and have it loaded at boot"});
}

void assess_gpu_direct(const RunView& run, Assessment& out) {
  std::map<const v1::Node*, RailPorts> in_use;
  for (const auto& each : rail_ports(run)) {
    if (each.in_use()) in_use[each.node].push_back(each);
  }
  Nodes untouched;
  for (const auto* node : run.nodes()) {
    const RailPorts& ports = in_use[node];
    const PciPlaces peers = direct_peers(run, *node, ports);
    const bool guest = node->fingerprint().os().virtual_machine();
    if (peers.empty() || (guest && ports.empty())) {
      untouched.push_back(node);
      continue;
    }
    auto& result = out.add({node->name()});
    result.examined();
    if (!ports.empty()) judge_peer_memory(*node, result);
    if (guest) {
      result.note("a virtual machine needs ACS and the IOMMU");
      continue;
    }
    judge_iommu(*node, peers, result);
    judge_acs(*node, peers, result);
  }
  if (!untouched.empty()) out.add(names_of(untouched)).skip("no GPU has an RDMA port or, on bare metal, a PCIe peer");
}

const CheckRegistration kGpuDirectCheck({.id = "net.gpu_direct",
                                         .purpose = "GPUDirect works, and neither ACS nor the IOMMU is in its way",
                                         .assess = assess_gpu_direct});

}  // namespace
}  // namespace muster
