#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "common/numbers.h"
#include "coordinator/checks/gpu_peers/paths.h"

namespace muster {
namespace {

using SomePaths = std::vector<const PeerPath*>;

void measure_paths(const PeerPaths& paths, ResultDraft& result) {
  std::map<std::string, std::vector<double>> by_name;
  for (const auto& path : paths) by_name[path.rate.name].push_back(path.judged.value);
  for (const auto& [name, rates] : by_name) {
    result.measure(name, median(rates), "GB/s");
    result.measure(name + "_least", *std::min_element(rates.begin(), rates.end()), "GB/s");
  }
}

// A part is as slow as the best of the paths that speak against it.
void report_slow_part(const PeerNode& node, const SomePaths& paths, Finding finding, ResultDraft& result) {
  const auto share = [](const PeerPath* path) { return path->judged.value / path->judged.expected.value_or(1); };
  const PeerPath& best =
      **std::max_element(paths.begin(), paths.end(), [&](auto* a, auto* b) { return share(a) < share(b); });
  finding.severity = finding.severity == v1::WARN ? v1::WARN : best.judged.status;
  finding.nodes = {node.node->name()};
  finding.evidence = fmt::format("from GPU {} to GPU {}, {}", node.gpus[best.from].gpu->index(),
                                 node.gpus[best.to].gpu->index(), best.judged.evidence);
  if (paths.size() > 1) finding.evidence += fmt::format("; that is the best of {} paths", paths.size());
  finding.action = best.judged.like_its_peers ? v1::FIX : v1::DRAIN;
  if (best.judged.wants_retest) finding.action = v1::RETEST;
  result.find(std::move(finding));
}

// The GPUs that are slow with each of two partners or more, in sending or in receiving, with those paths.
std::map<unsigned, SomePaths> slow_gpus(const SomePaths& paths) {
  std::map<std::pair<unsigned, bool>, SomePaths> by_end;
  for (const auto* path : paths) {
    by_end[{path->from, true}].push_back(path);
    by_end[{path->to, false}].push_back(path);
  }
  std::map<unsigned, SomePaths> slow;
  for (const auto& [end, own] : by_end) {
    if (own.size() < 2 || !std::all_of(own.begin(), own.end(), [](const PeerPath* path) { return path->slow(); }))
      continue;
    slow[end.first].insert(slow[end.first].end(), own.begin(), own.end());
  }
  return slow;
}

// Over PCIe a pair has no link of its own, and healthy pairs differ by more than the tree tells.
void report_slow_links(const PeerNode& node, const SomePaths& paths, ResultDraft& result) {
  std::map<std::pair<unsigned, unsigned>, SomePaths> links;
  for (const auto* path : paths) {
    const bool telling = path->nvlink || (path->under_half() && !path->layout_unknown);
    if (path->slow() && telling) links[std::minmax(path->from, path->to)].push_back(path);
  }
  for (const auto& [ends, slow] : links) {
    const bool nvlink = slow.front()->nvlink;
    Part part = part_of(*node.gpus[ends.first].gpu);
    part.component += " to " + part_of(*node.gpus[ends.second].gpu).component;
    report_slow_part(
        node, slow,
        {.id = "gpu.p2p_slow_link",
         .severity = nvlink ? v1::FAIL : v1::WARN,
         .part = part,
         .summary = fmt::format("copies between two GPUs are slow over {}", nvlink ? "NVLink" : "PCIe"),
         .fix = nvlink ? "read `nvidia-smi nvlink -s` for both GPUs; reseat the bridge, or have the board repaired"
                       : "check the links of the PCIe switches between them, and that ACS is off there"},
        result);
  }
}

// `blamed` grows by the GPUs that this medium shows to be slow. Their paths say nothing more.
void report_medium(const PeerNode& node, SomePaths paths, std::set<unsigned>& blamed, ResultDraft& result) {
  const auto is_explained = [&](const PeerPath* path) {
    return blamed.contains(path->from) || blamed.contains(path->to);
  };
  std::erase_if(paths, is_explained);
  const auto culprits = slow_gpus(paths);
  for (const auto& [gpu, own] : culprits) blamed.insert(gpu);
  if (culprits.size() == node.gpus.size()) {
    std::erase_if(paths, [](const PeerPath* path) { return !path->slow(); });
    report_slow_part(node, paths,
                     {.id = "gpu.p2p_slow_node",
                      .summary = "copies between all of the node's GPUs are slow",
                      .fix = "check the fabric manager and the NVSwitches or, on PCIe, the ACS and IOMMU settings"},
                     result);
    return;
  }
  for (const auto& [gpu, own] : culprits) {
    report_slow_part(node, own,
                     {.id = "gpu.p2p_slow_gpu",
                      .part = part_of(*node.gpus[gpu].gpu),
                      .summary = "the GPU's copies with each of its peers are slow",
                      .fix = "check its NVLinks and its PCIe link; reseat it, and replace it if it stays slow"},
                     result);
  }
  std::erase_if(paths, is_explained);
  report_slow_links(node, paths, result);
}

}  // namespace

void report_paths(const PeerNode& node, const PeerPaths& paths, ResultDraft& result) {
  measure_paths(paths, result);
  std::set<unsigned> blamed;
  for (const char* medium : {"nvlink", "pcie", "staged"}) {
    SomePaths of_medium;
    for (const auto& path : paths) {
      if (path.rate.name == medium) of_medium.push_back(&path);
    }
    report_medium(node, of_medium, blamed, result);
  }
}

}  // namespace muster
