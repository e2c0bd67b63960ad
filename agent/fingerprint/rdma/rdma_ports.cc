#include <array>
#include <map>
#include <string>

#include "agent/fingerprint/rdma/management_devices.h"
#include "agent/fingerprint/rdma/pci_place.h"
#include "agent/fingerprint/rdma/rdma.h"
#include "common/files.h"

namespace muster {
namespace {

// Each read is a command to the adapter's firmware, so traffic counters are left alone.
constexpr auto kRdmaErrorCounters = std::to_array<std::string_view>(
    {"counters/link_downed", "counters/link_error_recovery", "counters/symbol_error", "counters/port_rcv_errors",
     "counters/local_link_integrity_errors", "counters/excessive_buffer_overrun_errors", "counters/port_xmit_discards",
     "hw_counters/local_ack_timeout_err", "hw_counters/packet_seq_err", "hw_counters/rx_icrc_encapsulated"});

// "4: ACTIVE" gives "ACTIVE".
std::string state_name(const std::filesystem::path& file) {
  const std::string text = read_value(file);
  return std::string(trim(std::string_view(text).substr(text.find(':') + 1)));
}

// "400 Gb/sec (4X NDR)"
void read_port_rate(const std::filesystem::path& file, v1::RdmaPort& port) {
  const auto pieces = split(read_value(file), "()");
  if (pieces.empty()) return;
  port.set_rate_gbit(parse_number<double>(split(pieces.front()).front()).value_or(0));
  if (pieces.size() > 1) port.set_width_and_speed(pieces[1]);
}

// The largest RDMA MTU that fits a frame beside RoCE's headers, as the kernel's iboe_get_mtu reckons.
unsigned roce_mtu(unsigned interface_mtu) {
  constexpr unsigned kHeaderBytes = 96;
  unsigned mtu = 4096;
  while (mtu > 256 && mtu + kHeaderBytes > interface_mtu) mtu /= 2;
  return mtu;
}

void read_roce_addresses(const std::filesystem::path& root, const std::filesystem::path& folder, v1::RdmaPort& port) {
  // The table has holes: a container sees only the entries of its own interfaces.
  constexpr unsigned kMostGids = 256;
  for (unsigned index = 0; index < kMostGids; ++index) {
    const std::string name = std::to_string(index);
    const std::string gid = read_value(folder / "gids" / name);
    if (gid.find_first_not_of("0:") == std::string::npos || gid == "fe80:0000:0000:0000:0000:0000:0000:0000") continue;
    auto& entry = *port.add_gids();
    entry.set_index(index);
    entry.set_gid(gid);
    entry.set_type(read_value(folder / "gid_attrs/types" / name));
    entry.set_interface(read_value(folder / "gid_attrs/ndevs" / name));
  }
  if (port.gids().empty()) return;
  port.set_interface(port.gids(0).interface());
  if (const auto mtu = read_number<unsigned>(root / "sys/class/net" / port.interface() / "mtu")) {
    port.set_mtu(roce_mtu(*mtu));
  }
}

// The port's IPoIB interface, where there is one.
std::string ipoib_interface(const std::filesystem::path& device, unsigned port) {
  for (const auto& interface : list_directory(device / "device/net")) {
    if (read_number<unsigned>(interface / "dev_port") == port - 1) return printable(interface.filename().string());
  }
  return "";
}

void read_port(const std::filesystem::path& root, const std::filesystem::path& folder, v1::RdmaPort& port) {
  const auto device = folder.parent_path().parent_path();
  // iWARP calls its link layer Ethernet too, and has none of RoCE's addressing.
  port.set_link_layer(state_name(device / "node_type") == "RNIC" ? "iWARP" : read_value(folder / "link_layer"));
  port.set_state(state_name(folder / "state"));
  port.set_physical_state(state_name(folder / "phys_state"));
  read_port_rate(folder / "rate", port);
  if (port.link_layer() == "Ethernet") read_roce_addresses(root, folder, port);
  if (port.link_layer() == "InfiniBand") port.set_interface(ipoib_interface(device, port.port()));
  for (const std::string_view file : kRdmaErrorCounters) {
    const auto value = read_number<uint64_t>(folder / file);  // some drivers write "N/A (no PMA)"
    if (!value) continue;
    auto& counter = *port.add_counters();
    counter.set_name(std::string(file.substr(file.find('/') + 1)));
    counter.set_value(static_cast<double>(*value));
  }
}

// By device name.
std::map<std::string, bool> device_files(const std::filesystem::path& root) {
  std::map<std::string, bool> present;
  std::error_code error;
  if (!std::filesystem::exists(root / "dev", error)) return present;
  for (const auto& verbs : list_directory(root / "sys/class/infiniband_verbs")) {
    present[read_value(verbs / "ibdev")] = std::filesystem::exists(root / "dev/infiniband" / verbs.filename(), error);
  }
  return present;
}

}  // namespace

void read_rdma_ports(const std::filesystem::path& root, v1::Fingerprint& fingerprint) {
  const auto files = device_files(root);
  for (const auto& device : list_directory(root / "sys/class/infiniband")) {
    v1::RdmaPort adapter;
    adapter.set_device(printable(device.filename().string()));
    adapter.set_model(read_value(device / "hca_type"));
    adapter.set_board(read_value(device / "board_id"));
    adapter.set_firmware(read_value(device / "fw_ver"));
    adapter.set_guid(read_value(device / "node_guid"));
    *adapter.mutable_pci() = read_pci_place(device / "device");
    if (const auto file = files.find(adapter.device()); file != files.end()) adapter.set_device_file(file->second);
    for (const auto& folder : list_directory(device / "ports")) {
      const auto number = parse_number<unsigned>(folder.filename().string());
      if (!number) continue;
      auto& port = *fingerprint.add_rdma_ports() = adapter;
      port.set_port(*number);
      read_port(root, folder, port);
    }
  }
  drop_management_ports(root, fingerprint);
}

}  // namespace muster
