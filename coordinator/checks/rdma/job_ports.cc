#include "coordinator/checks/rdma/job_ports.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <span>

#include "common/text.h"
#include "coordinator/checks/net/nccl_settings.h"
#include "coordinator/checks/net/rail_choice.h"

namespace muster {
namespace {

// NAME[:PORT], and since NCCL 2.30 NAME:[PORT]:RAIL:PLANE.
bool hca_entry_selects(std::string_view entry, bool exact, const v1::RdmaPort& port) {
  const std::string_view name = entry.substr(0, entry.find(':'));
  const std::string_view rest = entry.substr(std::min(name.size() + 1, entry.size()));
  const std::string_view number = rest.substr(0, rest.find(':'));
  if (name.empty() || (!number.empty() && parse_number<unsigned>(number) != port.port())) return false;
  return exact ? port.device() == name : port.device().starts_with(name);
}

// NCCL's rules: names match by prefix; a leading ^ excludes, and then = matches whole names.
bool hca_list_selects(std::string_view list, const v1::RdmaPort& port) {
  const bool excludes = list.starts_with('^');
  if (excludes) list.remove_prefix(1);
  const bool exact = list.starts_with('=');
  if (exact) list.remove_prefix(1);
  const auto entries = split(list, ",");
  const auto selects = [&](const std::string& entry) { return hca_entry_selects(entry, exact, port); };
  return (entries.empty() || std::ranges::any_of(entries, selects)) != excludes;
}

// The ordinals of the GPUs that share the most bridges with a device; none when they share only a root complex.
std::vector<int> nearest_gpus(const v1::GpuDirect& direct, const v1::PciPlace& device) {
  std::vector<int> nearest;
  std::ptrdiff_t deepest = 2;
  for (int index = 0; index < direct.gpus_size(); ++index) {
    const auto& path = direct.gpus(index).path();
    const auto depth =
        std::mismatch(path.begin(), path.end(), device.path().begin(), device.path().end()).first - path.begin();
    if (depth > deepest) nearest.clear();
    deepest = std::max(deepest, depth);
    if (depth == deepest) nearest.push_back(index);
  }
  return nearest;
}

// Ports that are down keep their place, so that the others' rails do not shift.
void assign_rails(std::span<RailPort> ports, const v1::GpuDirect& direct) {
  std::map<std::vector<int>, size_t> taken;
  for (auto& each : ports) {
    each.rail = port_name(*each.port);
    const auto gpus = nearest_gpus(direct, each.port->pci());
    if (gpus.empty()) continue;
    const size_t place = taken[gpus]++;
    const int gpu = gpus[place % gpus.size()];
    each.gpu = direct.gpus(gpu).address();
    each.rail = fmt::format("GPU {}", gpu);
    if (place >= gpus.size()) each.rail += fmt::format(", port {}", place / gpus.size() + 1);
  }
}

// A fabric that has lost its subnet manager is still the job's, though NCCL would quietly take any other.
bool is_cabled_for_job(const RailPort& each) { return each.jobs && (each.active() || each.awaits_subnet_manager()); }

std::string fastest_link_layer(const RailPorts& ports) {
  double roce_lead = 0;
  for (const auto& each : ports) {
    if (is_cabled_for_job(each)) roce_lead += each.port->rate_gbit() * (is_roce(*each.port) ? 1 : -1);
  }
  return roce_lead > 0 ? "Ethernet" : "InfiniBand";
}

// By their model's best port in the run, so that a port which is down or has trained down counts as it should be.
void leave_out_slow_models(RailPorts& ports) {
  constexpr double kLargestSideShare = 0.25;
  std::map<std::string, double> by_model;
  for (const auto& each : ports) {
    double& best = by_model[each.port->board()];
    if (is_cabled_for_job(each)) best = std::max(best, each.port->rate_gbit());
  }
  std::map<const v1::Node*, double> fastest;
  for (const auto& each : ports) {
    if (each.jobs) fastest[each.node] = std::max(fastest[each.node], by_model[each.port->board()]);
  }
  for (auto& each : ports) {
    const double best = by_model[each.port->board()];
    if (best > 0 && best <= kLargestSideShare * fastest[each.node]) each.jobs = false;
  }
}

// Left to choose, NCCL takes the fastest ports, and of those the ones beside the GPUs. The rest serve storage and
// management.
void leave_out_side_networks(RailPorts& ports) {
  const std::string link_layer = fastest_link_layer(ports);
  for (auto& each : ports) each.jobs = each.jobs && each.port->link_layer() == link_layer;
  leave_out_slow_models(ports);
  std::set<const v1::Node*> with_gpu_ports;
  for (const auto& each : ports) {
    if (is_cabled_for_job(each) && !each.gpu.empty()) with_gpu_ports.insert(each.node);
  }
  for (auto& each : ports) each.jobs = each.jobs && !(each.gpu.empty() && with_gpu_ports.contains(each.node));
}

// A container sees all adapters in sysfs, and may have been given some.
void leave_out_other_containers_ports(const RunView& run, RailPorts& ports) {
  std::set<const v1::Node*> given_some;
  for (const auto& each : ports) {
    const bool takes_what_it_gets =
        !each.node->fingerprint().os().container().empty() && !names_its_ports(run, *each.node);
    if (takes_what_it_gets && each.in_use() && each.port->device_file()) given_some.insert(each.node);
  }
  for (auto& each : ports) each.jobs = each.jobs && (each.port->device_file() || !given_some.contains(each.node));
}

void choose_job_ports(const RunView& run, RailPorts& ports) {
  const auto& rails = run.inputs().rails();
  for (auto& each : ports) {
    if (nccl_shuns_rdma(run, *each.node)) continue;
    const auto list = nccl_setting(run, *each.node, "NCCL_IB_HCA");
    each.jobs = rails.empty() ? hca_list_selects(list.value_or(""), *each.port)
                              : std::any_of(rails.begin(), rails.end(),
                                            [&](const std::string& name) { return is_named(*each.port, name); });
  }
  if (rails.empty() && std::ranges::any_of(ports, is_cabled_for_job)) leave_out_side_networks(ports);
  leave_out_other_containers_ports(run, ports);
}

RailPorts find_rail_ports(const RunView& run) {
  RailPorts ports;
  for (const auto* node : run.nodes()) {
    const size_t first = ports.size();
    for (const auto& port : node->fingerprint().rdma_ports()) {
      if (port.link_layer() == "InfiniBand" || is_roce(port)) ports.push_back({.node = node, .port = &port});
    }
    const auto own = std::span(ports).subspan(first);
    std::stable_sort(own.begin(), own.end(), [](const RailPort& left, const RailPort& right) {
      return left.port->pci().address() < right.port->pci().address();
    });
    assign_rails(own, node->fingerprint().gpu_direct());
  }
  choose_job_ports(run, ports);
  return ports;
}

}  // namespace

RailPorts rail_ports(const RunView& run) { return run.remembered(find_rail_ports); }

std::vector<RailPorts> by_node(const RailPorts& ports) {
  std::vector<RailPorts> nodes;
  for (const auto& each : ports) {
    if (nodes.empty() || nodes.back().front().node != each.node) nodes.emplace_back();
    nodes.back().push_back(each);
  }
  return nodes;
}

std::map<std::string, RailPorts> active_rdma_rails(const RailPorts& ports) {
  std::map<std::string, RailPorts> rails;
  for (const auto& each : ports) {
    if (each.active()) rails[each.rail].push_back(each);
  }
  return rails;
}

bool names_its_ports(const RunView& run, const v1::Node& node) {
  return !run.inputs().rails().empty() || nccl_setting(run, node, "NCCL_IB_HCA");
}

std::string port_name(const v1::RdmaPort& port) { return fmt::format("{}:{}", port.device(), port.port()); }

bool is_named(const v1::RdmaPort& port, std::string_view name) {
  return names_rdma_port(name, port) || (!name.empty() && name == port.interface());
}

bool is_roce(const v1::RdmaPort& port) { return port.link_layer() == "Ethernet"; }

Part part_of(const v1::RdmaPort& port) {
  return {.component = port_name(port), .pci_address = port.pci().address(), .uuid = port.guid()};
}

std::optional<double> pcie_gbit(const v1::RdmaPort& port) {
  constexpr double kFirstDenseCoding = 8;  // GT/s; below it, ten bits carry eight
  constexpr double kPayloadShare = 0.85;
  const double speed = port.pci().link_gt_per_s();
  const double gbit = speed * port.pci().link_width() * (speed < kFirstDenseCoding ? 0.8 : 1) * kPayloadShare;
  return gbit > 0 ? std::optional(gbit) : std::nullopt;
}

std::optional<double> healthy_port_rate(const RailPort& port) {
  constexpr double kHealthyShare = 0.9;
  const auto& facts = *port.port;
  // A virtual function may be throttled, a software port has no wire, and a bond's flows may share one link.
  if (port.node->fingerprint().os().virtual_machine() || facts.pci().address().empty() || facts.rate_gbit() <= 0 ||
      facts.device().find("bond") != std::string::npos) {
    return std::nullopt;
  }
  const auto speed = split(facts.width_and_speed());
  const bool sparse_coding =
      !is_roce(facts) && !speed.empty() && (speed.back() == "SDR" || speed.back() == "DDR" || speed.back() == "QDR");
  const double gbit = facts.rate_gbit() * (sparse_coding ? 0.8 : 1);
  return kHealthyShare * std::min(gbit, pcie_gbit(facts).value_or(gbit)) / 8;
}

void skip_nodes_without(const RunView& run, const RailPorts& ports, const std::string& reason, Assessment& out) {
  std::set<const v1::Node*> with_ports;
  for (const auto& each : ports) with_ports.insert(each.node);
  Nodes without = run.nodes();
  std::erase_if(without, [&](const v1::Node* node) { return with_ports.contains(node); });
  if (!without.empty()) out.add(names_of(without)).skip(reason);
}

}  // namespace muster
