#include "tests/unit/rdma/machine.h"

#include <fmt/core.h>

#include "agent/fingerprint/rdma/nccl_settings.h"
#include "agent/fingerprint/rdma/rdma.h"

namespace muster {

void Machine::write(const std::string& path, const std::string& text) const { files_.write(path, text + "\n"); }

void Machine::write_port(const std::string& device, const std::string& file, const std::string& text) const {
  write(fmt::format("sys/class/infiniband/{}/ports/1/{}", device, file), text);
}

std::filesystem::path Machine::add_pci_device(const std::vector<std::string>& path) const {
  const auto bus = root() / "sys/bus/pci/devices";
  auto folder = root() / "sys/devices";
  std::filesystem::create_directories(bus);
  for (const auto& name : path) {
    folder /= name;
    if (std::filesystem::create_directories(folder) && !name.starts_with("pci")) {
      std::filesystem::create_directory_symlink(folder, bus / name);
    }
  }
  return folder;
}

void Machine::add_gpu(const std::vector<std::string>& path) const {
  const auto folder = add_pci_device(path);
  write(folder / "vendor", "0x10de");
  write(folder / "class", "0x030200");
}

void Machine::add_adapter(const std::string& device, const std::vector<std::string>& path) const {
  const auto function = add_pci_device(path);
  write(function / "current_link_speed", "32.0 GT/s PCIe");
  write(function / "current_link_width", "16");
  const auto folder = root() / "sys/class/infiniband" / device;
  write(folder / "board_id", "MT_0000000838");
  write(folder / "fw_ver", "28.41.1000");
  std::filesystem::create_directory_symlink(function, folder / "device");
  write_port(device, "link_layer", "InfiniBand");
  write_port(device, "state", "4: ACTIVE");
  write_port(device, "phys_state", "5: LinkUp");
  write_port(device, "rate", "400 Gb/sec (4X NDR)");
  for (const char* counter : {"link_downed", "symbol_error", "port_xmit_discards"}) {
    write_port(device, std::string("counters/") + counter, "0");
  }
}

void Machine::make_roce(const std::string& device, const std::string& interface, unsigned mtu,
                        unsigned first_gid) const {
  write_port(device, "link_layer", "Ethernet");
  write("sys/class/net/" + interface + "/mtu", std::to_string(mtu));
  for (unsigned index = 0; index < 8; ++index) {
    const unsigned entry = index - first_gid;
    const std::string name = std::to_string(index);
    write_port(device, "gids/" + name,
               entry < 2   ? "fe80:0000:0000:0000:0202:c9ff:fe00:0001"
               : entry < 4 ? "0000:0000:0000:0000:0000:ffff:0a00:0007"
                           : "0000:0000:0000:0000:0000:0000:0000:0000");
    if (entry >= 4) continue;
    write_port(device, "gid_attrs/types/" + name, entry % 2 == 0 ? "IB/RoCE v1" : "RoCE v2");
    write_port(device, "gid_attrs/ndevs/" + name, interface);
  }
}

void Machine::take_down(const std::string& device) const {
  write_port(device, "state", "1: DOWN");
  write_port(device, "phys_state", "2: Polling");
  write_port(device, "rate", "10 Gb/sec (4X SDR)");
}

void Machine::add_ethernet(const std::string& name) const {
  const std::string folder = "sys/class/net/" + name;
  write(folder + "/device/vendor", "0x8086");
  write(folder + "/type", "1");
  write(folder + "/carrier_down_count", "1");
  write(folder + "/statistics/rx_crc_errors", "0");
}

// The first extended capability is another one, which points to ACS at 0x140.
void Machine::set_acs(const std::string& bridge, uint16_t control) const {
  std::string config(4096, '\0');
  config.replace(0x100, 4, {0x01, 0x00, 0x01, 0x14});
  config.replace(0x140, 8, {0x0d, 0x00, 0x01, 0x00, 0x5f, 0x00, static_cast<char>(control), 0x00});
  write("sys/bus/pci/devices/" + bridge + "/config", config);
}

void Machine::set_iommu(const std::string& address, const std::string& domain) const {
  write("sys/bus/pci/devices/" + address + "/iommu_group/type", domain);
}

void Machine::add_rails(int count, int first) const {
  for (int rail = 0; rail < count; ++rail) {
    const auto at = [&](int bus, int slot) { return fmt::format("0000:{:x}{}:0{}.0", rail + 1, bus, slot); };
    const std::string complex = fmt::format("pci0000:{:x}0", rail + 1);
    add_gpu({complex, at(0, 1), at(1, 0), at(2, 0), at(3, 0)});
    add_adapter(fmt::format("mlx5_{}", first + rail), {complex, at(0, 1), at(1, 0), at(2, 1), at(4, 0)});
  }
}

v1::Fingerprint Machine::read() const {
  v1::Fingerprint fingerprint;
  read_rdma(root(), fingerprint);
  read_nccl_settings(root(), {{"HOME", "/home/user"}}, fingerprint);
  return fingerprint;
}

}  // namespace muster
