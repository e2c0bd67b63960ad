#include "coordinator/checks/gpu_peers/paths.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>

#include "coordinator/checks/gpu/health_history.h"

namespace muster {
namespace {

const v1::PciPlace* pci_place_of(const GpuTarget& target) {
  for (const auto& place : target.node->fingerprint().gpu_direct().gpus()) {
    if (place.address() == target.gpu->pci_address() && !place.path().empty()) return &place;
  }
  return nullptr;
}

// Equal for pairs that are as far apart in the PCI tree. A virtual machine's tree is made up.
std::optional<std::string> pci_distance(const GpuTarget& from, const GpuTarget& to) {
  const v1::PciPlace* a = pci_place_of(from);
  const v1::PciPlace* b = pci_place_of(to);
  if (a == nullptr || b == nullptr || from.node->fingerprint().os().virtual_machine()) return std::nullopt;
  const auto parting = std::mismatch(a->path().begin(), a->path().end(), b->path().begin(), b->path().end());
  return fmt::format("{} shared, {} up, {} down, {} socket", parting.first - a->path().begin(),
                     a->path().end() - parting.first, b->path().end() - parting.second,
                     a->numa_node() == b->numa_node() ? "same" : "other");
}

PeerPath path_of(const PeerNode& node, const v1::PeerCopy& copy) {
  const GpuTarget& from = node.gpus[copy.from()];
  const GpuTarget& to = node.gpus[copy.to()];
  PeerPath path{.from = copy.from(), .to = copy.to(), .nvlink = copy.peer_access() && copy.native_atomics()};
  path.rate = {.node = node.node->name(), .name = "nvlink", .unit = "GB/s"};
  path.rate.kind =
      fmt::format("{}: {} to {}, rank {}", node.design(), from.gpu->model(), to.gpu->model(), copy.performance_rank());
  if (!path.nvlink) {
    const auto distance = pci_distance(from, to);
    path.rate.name = copy.peer_access() ? "pcie" : "staged";
    path.rate.kind +=
        fmt::format(", x{} to x{}, {}", from.gpu->pcie_max_width(), to.gpu->pcie_max_width(), distance.value_or(""));
    // The rate of a staged copy depends on where the driver has put its buffer.
    path.layout_unknown = !distance || !copy.peer_access();
  }
  path.rate.warn_at_most = path.layout_unknown || from.gpu->drives_display() || to.gpu->drives_display();
  return path;
}

PeerPaths measured_paths(const PeerNode& node) {
  PeerPaths paths;
  std::map<std::pair<unsigned, unsigned>, size_t> places;
  for (const auto* trial : node.copies) {
    const auto report = result_of<v1::PeerCopyReport>(*trial).value_or(v1::PeerCopyReport());
    for (const auto& copy : report.copies()) {
      if (std::max(copy.from(), copy.to()) >= node.gpus.size()) continue;
      const auto [place, is_new] = places.try_emplace({copy.from(), copy.to()}, paths.size());
      if (is_new) paths.push_back(path_of(node, copy));
      paths[place->second].rate.attempts.push_back(copy.gb_per_s());
    }
  }
  return paths;
}

}  // namespace

// The circle method of a round-robin tournament: one seat stays while the others turn.
v1::PeerCopyTask plan_peer_copies(unsigned gpus, bool alone) {
  v1::PeerCopyTask task;
  const unsigned turning = gpus - 1 + gpus % 2;
  for (unsigned turn = 0; turn < turning; ++turn) {
    v1::PeerCopyTask::Round* round = nullptr;
    for (unsigned gap = 0; gap <= turning / 2; ++gap) {
      const unsigned second = gap == 0 ? turning : (turn + turning - gap) % turning;
      if (second >= gpus) continue;
      if (round == nullptr || alone) round = task.add_rounds();
      auto& pair = *round->add_pairs();
      pair.set_first((turn + gap) % turning);
      pair.set_second(second);
    }
  }
  return task;
}

std::vector<PeerPaths> judge_paths(const RunView& run, const std::vector<PeerNode>& nodes) {
  std::vector<PeerPaths> all;
  std::vector<Rate> rates;
  const auto intruders = find_intruders(run);
  for (const auto& node : nodes) {
    for (auto& path : all.emplace_back(measured_paths(node))) {
      for (const unsigned end : {path.from, path.to}) path.rate.warn_at_most |= intruders.contains(node.gpus[end].uuid);
      rates.push_back(path.rate);
    }
  }
  auto judged = judge_rates(run, kGpuP2p, rates);
  auto next = judged.begin();
  for (auto& paths : all) {
    for (auto& path : paths) path.judged = std::move(*next++);
  }
  return all;
}

}  // namespace muster
