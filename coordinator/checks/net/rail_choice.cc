#include "coordinator/checks/net/rail_choice.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/text.h"
#include "coordinator/checks/net/nccl_settings.h"

namespace muster {

RailChoice::RailChoice(const RunView& run)
    : run_(&run), names_(run.inputs().rails().begin(), run.inputs().rails().end()) {
  for (const std::string_view name : {"NCCL_SOCKET_IFNAME", "GLOO_SOCKET_IFNAME"}) {
    const auto value = run.job_variable(name);
    if (stated() || !value) continue;
    if (name.starts_with("NCCL")) {
      read_nccl_list(*value);
    } else {
      names_ = split(*value, ",");
    }
    if (stated()) variable_ = fmt::format("{}={}", name, printable(*value));
  }
}

// NCCL takes prefixes; a leading ^ excludes them, and a leading = asks for whole names.
void RailChoice::read_nccl_list(std::string_view list) {
  const bool excludes = list.starts_with('^');
  if (excludes) list.remove_prefix(1);
  const bool exact = list.starts_with('=');
  names_ = split(list.substr(exact ? 1 : 0), ",");
  excludes_ = stated() && excludes;
  by_prefix_ = stated() && !exact;
}

bool RailChoice::selects(const v1::Node& node, const v1::Interface& interface) const {
  const auto matches = [&](const std::string& name) {
    if (by_prefix_ ? interface.name().starts_with(name) : interface.name() == name) return true;
    return variable_.empty() && std::ranges::any_of(node.fingerprint().rdma_ports(), [&](const v1::RdmaPort& port) {
             return names_rdma_port(name, port) && belongs_to_rdma_port(interface, port);
           });
  };
  return std::ranges::any_of(names_, matches) != excludes_;
}

bool RailChoice::uses_rdma(const v1::Node& node) const {
  const auto used = [&](const v1::RdmaPort& port) {
    if (port.state() != "ACTIVE") return false;
    if (!stated() || !variable_.empty()) return true;
    return std::ranges::any_of(names_, [&](const std::string& name) { return names_rdma_port(name, port); }) ||
           std::ranges::any_of(node.fingerprint().interfaces(), [&](const v1::Interface& interface) {
             return belongs_to_rdma_port(interface, port) && selects(node, interface);
           });
  };
  return !nccl_shuns_rdma(*run_, node) && std::ranges::any_of(node.fingerprint().rdma_ports(), used);
}

bool names_rdma_port(std::string_view name, const v1::RdmaPort& port) {
  return name.starts_with(port.device()) &&
         (name == port.device() || name == fmt::format("{}:{}", port.device(), port.port()));
}

bool belongs_to_rdma_port(const v1::Interface& interface, const v1::RdmaPort& port) {
  return interface.name() == port.interface() ||
         (!interface.pci_address().empty() && interface.pci_address() == port.pci().address());
}

}  // namespace muster
