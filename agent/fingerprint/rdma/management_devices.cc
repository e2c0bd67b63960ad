#include "agent/fingerprint/rdma/management_devices.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>

#include "common/files.h"

namespace muster {
namespace {

std::string slot_of(const v1::RdmaPort& port) {
  return port.pci().address().substr(0, port.pci().address().rfind('.'));
}

// An HGX B200 or B300 reaches its NVSwitches through a ConnectX-7 of their own. Some of its functions say so in their
// product data, which is slow to read and takes root. Without that, its four InfiniBand functions tell it from a card.
std::set<std::string> nvswitch_bridge_slots(const std::filesystem::path& root, const v1::Fingerprint& fingerprint) {
  constexpr double kBridgeGbit = 100;
  constexpr int kBridgeFunctions = 4;
  std::set<std::string> slots;
  std::map<std::string, int> unread_functions;
  for (const auto& port : fingerprint.rdma_ports()) {
    if (port.model() != "MT4129" || port.link_layer() != "InfiniBand" || port.rate_gbit() > kBridgeGbit) continue;
    const std::string slot = slot_of(port);
    if (slot.empty() || slots.contains(slot)) continue;
    const auto data = read_system_file(root / "sys/class/infiniband" / port.device() / "device/vpd");
    if (data ? data->find("SW_MNG") != std::string::npos : ++unread_functions[slot] == kBridgeFunctions) {
      slots.insert(slot);
    }
  }
  return slots;
}

// A ConnectX-8 on a fabric of several planes has a second device, smiN, with a port for each plane's subnet manager.
bool is_plane_manager(const v1::RdmaPort& port) { return port.device().starts_with("smi"); }

}  // namespace

void drop_management_ports(const std::filesystem::path& root, v1::Fingerprint& fingerprint) {
  const auto bridges = nvswitch_bridge_slots(root, fingerprint);
  const auto manages = [&](const v1::RdmaPort& port) {
    return is_plane_manager(port) || bridges.contains(slot_of(port));
  };
  auto& ports = *fingerprint.mutable_rdma_ports();
  ports.erase(std::remove_if(ports.begin(), ports.end(), manages), ports.end());
}

}  // namespace muster
