#include "coordinator/sweep/expected_rate.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "common/text.h"
#include "coordinator/checks/gpu/nvlink_models.h"
#include "coordinator/checks/nccl/ranks.h"
#include "coordinator/checks/net/reachable.h"
#include "coordinator/checks/rdma/job_ports.h"

namespace muster {
namespace {

ExpectedBusbw slower_of(const ExpectedBusbw& first, const ExpectedBusbw& second) {
  return !first.rate || (second.rate && *second.rate < *first.rate) ? second : first;
}

ExpectedBusbw between_gpus_of_a_node(const v1::Gpu& gpu) {
  constexpr double kRingShare = 0.8;
  if (const auto rate = nvlink_rate(gpu)) {
    return {
        *rate * kRingShare,
        fmt::format(
            "The NVLinks of each {} carry {:g} GB/s in one direction, and a ring over all of a node's GPUs "
            "reaches about 80% of that. Where NVSwitches do the sums (NVLS), an all-reduce reads up to a third more.",
            gpu.model(), *rate)};
  }
  if (gpu.pcie_max_generation() < 3 || gpu.pcie_max_width() == 0)
    return {.why = "The links between the GPUs are not known."};
  const double link = std::ldexp(gpu.pcie_max_width(), static_cast<int>(gpu.pcie_max_generation()) - 3);
  return {
      link * kRingShare,
      fmt::format("Each {} has a PCIe {} x{} link of {:g} GB/s, and a ring reaches about 80% of that behind one PCIe "
                  "switch. Through the processor it gets half or less; with NVLink bridges, more.",
                  gpu.model(), gpu.pcie_max_generation(), gpu.pcie_max_width(), link)};
}

// Of the node with the least. Empty unless every node has some.
std::optional<ExpectedBusbw> over_rdma_ports(const RunView& run, const std::vector<GpuTarget>& ranks) {
  std::map<const v1::Node*, std::set<std::string>> gpus;
  for (const auto& rank : ranks) gpus[rank.node].insert(rank.gpu->pci_address());
  ExpectedBusbw least;
  size_t nodes = 0;
  for (auto ports : by_node(rail_ports(run))) {
    const v1::Node* node = ports.front().node;
    std::erase_if(ports, [](const RailPort& each) { return !each.in_use(); });
    if (ports.empty() || !gpus.contains(node)) continue;
    ++nodes;
    ports.resize(std::min(ports.size(), gpus.at(node).size()));  // a GPU feeds one port
    double rate = 0;
    for (const auto& each : ports) rate += healthy_port_rate(each).value_or(each.port->rate_gbit() / 8 * 0.9);
    least = slower_of(
        least, {rate, fmt::format("{} sends over {} of {:g} Gbit/s, and no node has less. A port delivers about "
                                  "90% of its rate, or of its PCIe link's if that is lower.",
                                  node->name(), count_of(ports.size(), "RDMA port"), ports.front().port->rate_gbit())});
  }
  return nodes == gpus.size() ? std::optional(least) : std::nullopt;
}

ExpectedBusbw over_sockets(const RunView& run, const Nodes& nodes) {
  const auto [rate, crowded] = measured_ring_rate(run, nodes);
  if (!rate && crowded) return {.why = "Muster got too little processor time to measure the links."};
  if (!rate) return {.why = "The nodes talk over TCP, at a rate that their processors set and not their links."};
  return {
      rate,
      fmt::format(
          "The slowest link on {} carried {} GB/s of TCP just now, and a ring runs at the rate of its slowest link.",
          collective_interface(run, *nodes.front()), rounded(*rate))};
}

bool share_a_network_stack(const Nodes& nodes) {
  return std::all_of(nodes.begin(), nodes.end(),
                     [&](const v1::Node* node) { return network_stack_of(*node) == network_stack_of(*nodes.front()); });
}

}  // namespace

ExpectedBusbw expected_over_nccl(const RunView& run, const std::vector<GpuTarget>& ranks,
                                 v1::SweepPlan::Collective collective) {
  if (ranks.size() == 1) return {.why = "One rank uses no link."};
  Nodes nodes;
  for (const auto& rank : ranks) {
    if (nodes.empty() || nodes.back() != rank.node) nodes.push_back(rank.node);
  }
  if (share_a_network_stack(nodes)) {
    return share_a_gpu(ranks) ? ExpectedBusbw{.why = "The ranks share a GPU in time slices, and talk over loopback."}
                              : between_gpus_of_a_node(*ranks.front().gpu);
  }
  ExpectedBusbw network = over_rdma_ports(run, ranks).value_or(over_sockets(run, nodes));
  if (!network.rate || ranks.size() == nodes.size()) return network;
  if (collective == v1::SweepPlan::ALLTOALL) {
    const auto all = static_cast<double>(ranks.size());
    const double local = all / static_cast<double>(nodes.size());
    *network.rate *= (all - 1) / (all - local) / local;
    network.why +=
        fmt::format(" In an all-to-all, each of a node's {:.3g} GPUs sends most of its own data over that.", local);
  } else if (nodes.size() == 2 && collective == v1::SweepPlan::ALL_REDUCE) {
    network.why += " Between two nodes NCCL's trees send less than a ring does, and can read up to twice this.";
  }
  return slower_of(network, between_gpus_of_a_node(*ranks.front().gpu));
}

ExpectedBusbw expected_over_mpi(const RunView& run, const Nodes& nodes, v1::SweepPlan::Collective collective) {
  if (nodes.size() == 1) return {.why = "One rank uses no link."};
  if (share_a_network_stack(nodes)) return {.why = "The ranks talk over loopback, at a rate that the processors set."};
  ExpectedBusbw expected = over_sockets(run, nodes);
  if (expected.rate && collective != v1::SweepPlan::ALL_REDUCE) {
    expected.why += " Open MPI chooses this collective's algorithm itself, and may well read less.";
  }
  return expected;
}

}  // namespace muster
