#include "coordinator/checks/gpu/gpu_count.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "common/text.h"
#include "coordinator/checks/allocation.h"
#include "coordinator/checks/gpu/availability.h"
#include "coordinator/checks/gpu/most_common.h"

namespace muster {
namespace {

constexpr std::string_view kReseatFix = "power-cycle the node; if a GPU stays away, reseat or replace it";

// Those of other jobs and of guests too.
unsigned installed_gpus(const v1::Node& node) {
  return std::max(node.fingerprint().gpus_size(), node.fingerprint().pci_gpus_size());
}

unsigned offered_gpus(const v1::Node& node) {
  const auto& gpus = node.fingerprint().gpus();
  const auto has_address = [](const v1::Gpu& gpu) { return !gpu.pci_address().empty(); };
  return std::max<size_t>(gpus.size(),
                          std::count_if(gpus.begin(), gpus.end(), has_address) + unlisted_gpus(node).size());
}

std::string census_of(const v1::Node& node) {
  return fmt::format("the driver lists {} and the PCI bus has {}", node.fingerprint().gpus_size(),
                     node.fingerprint().pci_gpus_size());
}

std::map<std::string, Finding> short_of_expected(const Nodes& nodes, unsigned expected) {
  std::set<unsigned> counts;
  std::set<std::string> machines;
  for (const auto* node : nodes) {
    counts.insert(installed_gpus(*node));
    machines.insert(machine_of(*node));
  }
  std::map<std::string, Finding> findings;
  for (const auto* node : nodes) {
    if (offered_gpus(*node) >= expected) continue;
    // Where all nodes agree, the number is wrong and not the hardware.
    const bool like_all = counts.size() == 1 && (machines.size() > 1 || installed_gpus(*node) == 0);
    const bool kept_back = installed_gpus(*node) >= expected;
    Finding finding{.id = "gpu.missing",
                    .nodes = {node->name()},
                    .summary = fmt::format("{} where {} expected", count_of(offered_gpus(*node), "GPU"),
                                           expected == 1 ? "1 is" : fmt::format("{} are", expected)),
                    .evidence = census_of(*node),
                    .fix = "check that these are the right nodes, and that the expected number is right"};
    if (kept_back) {
      finding.fix = "give the job or its container more of the node's GPUs, or expect fewer";
    } else if (!like_all) {
      finding.fix = kReseatFix;
      finding.action = v1::DRAIN;
    }
    findings.emplace(node->name(), std::move(finding));
  }
  return findings;
}

std::string model_of(const v1::Node& node) {
  for (const auto& gpu : node.fingerprint().gpus()) {
    if (!gpu.model().empty()) return gpu.model();
  }
  return "";
}

std::string build_of(const v1::Node& node) {
  return fmt::format("{}/{}", node.fingerprint().cpu().model(), node.fingerprint().cpu().threads());
}

Finding fewer_than_peers(const v1::Node& node, unsigned usual) {
  // Half as many, or none, is as likely another configuration as a fault.
  const bool odd_number = installed_gpus(node) * 2 > usual;
  return {.id = "gpu.fewer_than_peers",
          .nodes = {node.name()},
          .summary = fmt::format("{} where its peers have {}", count_of(installed_gpus(node), "GPU"), usual),
          .evidence = census_of(node),
          .fix = fmt::format("{}; if the node is built so, say so with --expect-gpus", kReseatFix),
          .action = odd_number ? v1::DRAIN : v1::FIX};
}

std::map<std::string, Finding> short_of_peers(const Nodes& nodes) {
  std::map<std::string, std::vector<unsigned>> by_build;
  std::map<std::string, std::vector<unsigned>> by_build_and_model;
  Nodes countable;
  for (const auto* node : nodes) {
    // Without the bus, a container knows only its own share.
    if (!node->fingerprint().os().container().empty() && node->fingerprint().pci_gpus().empty()) continue;
    countable.push_back(node);
    by_build[build_of(*node)].push_back(installed_gpus(*node));
    by_build_and_model[build_of(*node) + model_of(*node)].push_back(installed_gpus(*node));
  }
  std::map<std::string, unsigned> usual;
  for (const auto& [kind, counts] : by_build_and_model) usual[kind] = most_common(counts);
  for (const auto& [kind, counts] : by_build) usual[kind] = most_common(counts);

  std::map<std::string, Finding> findings;
  for (const auto* node : countable) {
    // A node with neither a GPU nor a driver is a CPU node.
    if (installed_gpus(*node) == 0 && node->fingerprint().driver().library_version().empty()) continue;
    if (installed_gpus(*node) > 0 && model_of(*node).empty()) continue;
    const unsigned count = usual.at(build_of(*node) + model_of(*node));
    if (installed_gpus(*node) < count) findings.emplace(node->name(), fewer_than_peers(*node, count));
  }
  return findings;
}

}  // namespace

std::optional<unsigned> expected_gpus(const RunView& run, const v1::Node& node) {
  const auto* allocation = is_numbered_as_by_scheduler(node) ? allocation_of(run, node) : nullptr;
  if (allocation != nullptr && allocation->has_expect_gpus()) return allocation->expect_gpus();
  if (run.inputs().has_expect_gpus()) return run.inputs().expect_gpus();
  if (run.policy().has_expect_gpus()) return run.policy().expect_gpus();
  return std::nullopt;
}

std::map<std::string, Finding> find_missing_gpus(const RunView& run) {
  const auto failed = failed_gpu_listings(run);
  std::map<std::optional<unsigned>, Nodes> by_expectation;
  for (const auto* node : run.nodes()) {
    if (!failed.contains(node->name())) by_expectation[expected_gpus(run, *node)].push_back(node);
  }
  std::map<std::string, Finding> findings;
  for (const auto& [expected, nodes] : by_expectation)
    findings.merge(expected ? short_of_expected(nodes, *expected) : short_of_peers(nodes));
  return findings;
}

}  // namespace muster
