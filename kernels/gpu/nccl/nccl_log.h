// Reading NCCL's INFO log.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "common/text.h"

namespace muster {

// What follows the marker in a line; empty without it.
inline std::string_view text_after(std::string_view line, std::string_view marker) {
  const size_t at = line.find(marker);
  return at == std::string_view::npos ? std::string_view() : line.substr(at + marker.size());
}

inline std::string last_nccl_warning(std::string_view log) {
  constexpr size_t kLongest = 300;
  std::string warning;
  for (const auto& line : split(log, "\n")) {
    if (const auto text = text_after(line, "NCCL WARN "); !text.empty()) warning = text.substr(0, kLongest);
  }
  return warning;
}

inline void add_nccl_devices(const std::vector<std::string>& words, std::map<std::string, std::string>& names) {
  const char name_end = words[0] == "IB" ? '/' : ':';
  std::string* merged = nullptr;
  for (const auto& word : words) {
    const size_t close = word.find(']');
    if (merged != nullptr) {
      if (!word.starts_with('[')) *merged += (merged->empty() ? "" : "+") + word.substr(0, word.find('/'));
      if (word.ends_with('}')) merged = nullptr;
    } else if (word.starts_with('[') && close != std::string::npos) {
      const std::string device = word.substr(close + 1);
      std::string& name = names[words[0] + "/" + word.substr(1, close - 1)];
      name = device.starts_with("={") ? "" : device.substr(0, device.find(name_end));
      if (device.starts_with("={")) merged = &name;
    }
  }
}

// From "NET/IB : Using [0]mlx5_0:1/IB [1]mlx5_1:1/RoCE" and "NET/Socket : Using [0]eth0:10.0.0.7<0>", the names
// of the devices that later lines give by number: "IB/1" is "mlx5_1:1". NCCL 2.21 gives the ports of one adapter
// together, as "[0]={[0] mlx5_0:1/IB, [1] mlx5_1:1/IB}".
inline std::map<std::string, std::string> nccl_network_devices(std::string_view log) {
  std::map<std::string, std::string> names;
  for (const auto& line : split(log, "\n")) {
    const auto words = split(text_after(line, "INFO NET/"));
    if (words.size() < 4 || words[2] != "Using") continue;
    add_nccl_devices(words, names);
  }
  return names;
}

// The ways by which a rank connected to its neighbours after `from`, sorted, with network devices named:
// "NET/IB/mlx5_0:1/GDRDMA, P2P/CUMEM", "NET/Socket/eth0", "SHM/direct/direct".
inline std::string nccl_transports(std::string_view log, size_t from = 0) {
  const auto devices = nccl_network_devices(log);
  std::set<std::string> transports;
  for (const auto& line : split(log.substr(std::min(from, log.size())), "\n")) {
    const std::string_view way = text_after(text_after(line, " -> "), " via ");
    // Later releases append "comm 0x55d0 nRanks 02"; NCCL 2.7 says "direct shared memory".
    auto parts = split(way.substr(0, way.find(" comm ")), "/");
    if (parts.empty()) continue;
    if (parts.size() >= 3 && parts[0] == "NET") {
      const std::string network = parts[1].starts_with("IB") ? "IB" : parts[1];  // the plugin is "IBext_v8"
      const auto named = devices.find(network + "/" + parts[2].substr(0, parts[2].find('(')));
      if (named != devices.end()) parts[2] = named->second;
    }
    transports.insert(join(parts, "/"));
  }
  return printable(join(transports, ", "));
}

}  // namespace muster
