// Which RDMA ports a job uses, and which ports of different nodes face each other.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "coordinator/checks/check.h"

namespace muster {

struct RailPort {
  const v1::Node* node;
  const v1::RdmaPort* port;
  // Equal for ports that face each other: "GPU 3" for the port that serves each node's fourth GPU, and the port's
  // own name where the PCI tree does not tell.
  std::string rail;
  // The PCI address of the GPU that it shares a bridge with; empty when there is none.
  std::string gpu;
  // The job would use it, if it is active. Any other port earns a WARN at most.
  bool jobs = false;

  bool active() const { return port->state() == "ACTIVE" || port->state() == "ACTIVE_DEFER"; }
  bool awaits_subnet_manager() const {
    return !active() && port->physical_state() == "LinkUp" && port->link_layer() == "InfiniBand";
  }
  bool in_use() const { return jobs && active(); }
  v1::Status gravest() const { return jobs ? v1::FAIL : v1::WARN; }
};

using RailPorts = std::vector<RailPort>;

// Every InfiniBand and RoCE port of the run, by node.
RailPorts rail_ports(const RunView& run);

// The ports of each node that has any, in the run's order.
std::vector<RailPorts> by_node(const RailPorts& ports);

// The active ones, by rail.
std::map<std::string, RailPorts> active_rdma_rails(const RailPorts& ports);

// By --rails or NCCL_IB_HCA.
bool names_its_ports(const RunView& run, const v1::Node& node);

// "mlx5_0:1"
std::string port_name(const v1::RdmaPort& port);
// `name` is its device, DEVICE:PORT, or its interface.
bool is_named(const v1::RdmaPort& port, std::string_view name);
bool is_roce(const v1::RdmaPort& port);
Part part_of(const v1::RdmaPort& port);

// The most data, in Gbit/s, that the port's own PCIe link carries; empty where that is not known.
std::optional<double> pcie_gbit(const v1::RdmaPort& port);
// What a healthy port moves in one direction, in GB/s. Empty where its stated rate is no promise.
std::optional<double> healthy_port_rate(const RailPort& port);

// Adds one SKIPPED result for the nodes that have none of these ports.
void skip_nodes_without(const RunView& run, const RailPorts& ports, const std::string& reason, Assessment& out);

}  // namespace muster
