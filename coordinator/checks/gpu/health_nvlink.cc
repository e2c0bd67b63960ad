// NVLinks and the fabric. Models and boards use different numbers of links, so the reference is the peers.
#include <fmt/core.h>

#include <algorithm>

#include "common/text.h"
#include "coordinator/checks/gpu/health_rules.h"
#include "coordinator/checks/gpu/nvlink_models.h"

namespace muster {
namespace {

std::string list_links(const v1::GpuCounters& counters) {
  std::vector<std::string> links;
  for (const unsigned link : counters.nvlinks_up()) links.push_back(std::to_string(link));
  return links.empty() ? "none" : join(links, " ");
}

Finding nvlink_down(v1::Status severity, std::string evidence) {
  return {.id = "gpu.nvlink_down",
          .severity = severity,
          .summary = "some of the GPU's NVLinks are down",
          .evidence = std::move(evidence),
          .fix = "reset the node's GPUs or reboot it; if a link stays down, reseat the GPU or its bridge",
          .action = v1::DRAIN};
}

std::optional<Finding> missing_links(const HealthCase& health) {
  const auto& [node, gpu, history] = health.subject;
  const auto up = static_cast<unsigned>(health.subject.latest().nvlinks_up_size());
  if (const int before = history->counters.front().nvlinks_up_size(); static_cast<int>(up) < before) {
    return nvlink_down(v1::FAIL, fmt::format("{} were up before the load, and {} after it", before, up));
  }
  // Cards in slots may have no bridge, and a guest may have been given a part of a mesh.
  const bool on_a_board = health.norms.has_nvswitch || nvlink_rate(*gpu) ||
                          gpu->model().find("SXM") != std::string::npos ||
                          gpu->model().find("HBM") != std::string::npos;
  if (up == 0 && !on_a_board) return std::nullopt;
  // With no switch between them, a link to a GPU in MIG mode is down at both ends.
  if (!health.norms.has_nvswitch && std::ranges::any_of(node->fingerprint().gpus(), &v1::Gpu::mig_enabled))
    return std::nullopt;
  const bool certain = health.norms.has_nvswitch || !node->fingerprint().os().virtual_machine();
  const auto evidence = [&](unsigned usual, std::string_view peers) {
    return fmt::format("{} up ({}), where {} have {}", count_of(up, "link"), list_links(health.subject.latest()), peers,
                       usual);
  };
  if (const unsigned here = health.norms.nvlinks_on_node.at(node); up < here) {
    return nvlink_down(certain ? v1::FAIL : v1::WARN, evidence(here, "others on this node"));
  }
  // All of the node's GPUs lack links: a switch is down, or the node is of another build.
  const int gpus = node->fingerprint().gpus_size();
  if (const unsigned usual = health.norms.usual_nvlinks.at(gpus); up < usual && gpus > 1) {
    return nvlink_down(v1::WARN, evidence(usual, "those of other nodes"));
  }
  return std::nullopt;
}

void judge_link_errors(const HealthCase& health) {
  using Counters = v1::GpuCounters;
  const auto& history = *health.subject.history;
  const uint64_t recoveries = history.rise(&Counters::has_nvlink_recoveries, &Counters::nvlink_recoveries).value_or(0);
  const uint64_t replays = history.rise(&Counters::has_nvlink_replays, &Counters::nvlink_replays).value_or(0);
  const uint64_t crc_errors = history.rise(&Counters::has_nvlink_crc_errors, &Counters::nvlink_crc_errors).value_or(0);
  const double allowed = health.limits.nvlink_errors_per_second() * std::max(1.0, history.seconds);
  if (recoveries == 0 && static_cast<double>(std::max(replays, crc_errors)) < allowed) return;
  health.find({.id = "gpu.nvlink_errors",
               .severity = recoveries > 0 ? v1::FAIL : v1::WARN,
               .summary = "the GPU's NVLinks have errors",
               .evidence = fmt::format("{} recoveries, {} replays and {} CRC errors in {} s", recoveries, replays,
                                       crc_errors, rounded(history.seconds)),
               .fix = "nvidia-smi nvlink -e names the link; reseat the GPU or its bridge",
               .action = v1::DRAIN});
}

// A GPU that was passed to a guest alone computes without a fabric.
bool stands_alone(const WatchedGpu& subject) {
  return subject.latest().nvlinks_up().empty() && subject.node->fingerprint().gpus_size() == 1;
}

// The mask has two bits for each trouble, of which 1 means yes, and then four for the kind of a wrong configuration.
void judge_fabric_health(const HealthCase& health) {
  const unsigned mask = health.subject.latest().fabric().health_mask();
  const auto reports = [&](unsigned shift) { return ((mask >> shift) & 3U) == 1; };
  const bool unhealthy_route = reports(4);
  std::vector<std::string> troubles;
  if (unhealthy_route) troubles.emplace_back("an unhealthy route");
  if (reports(0)) troubles.emplace_back("degraded bandwidth");
  if (reports(2) || reports(6)) troubles.emplace_back("a recovery in progress");
  if (((mask >> 8U) & 15U) > 1) troubles.emplace_back("a wrong configuration");
  if (troubles.empty() || stands_alone(health.subject)) return;
  health.find({.id = "gpu.fabric_unhealthy",
               .severity = unhealthy_route ? v1::FAIL : v1::WARN,
               .summary = "the GPU's NVLink fabric is not healthy",
               .evidence = "the driver reports " + join(troubles, " and "),
               .fix = "read the Fabric part of nvidia-smi -q and the fabric manager's log, then reset the GPU",
               .action = unhealthy_route ? v1::DRAIN : v1::FIX});
}

void judge_fabric(const HealthCase& health) {
  const auto& latest = health.subject.latest();
  if (!latest.has_fabric()) return;
  const bool completed = latest.fabric().state() == v1::GpuFabric::COMPLETED;
  if (completed && latest.fabric().error().empty()) return;
  const bool alone = stands_alone(health.subject);
  if (alone && health.subject.history->seen_under_load()) return;
  health.find({.id = "gpu.fabric_not_ready",
               .severity = alone ? v1::WARN : v1::FAIL,
               .summary = "the GPU has not joined the NVLink fabric",
               .evidence = completed ? "its registration failed: " + latest.fabric().error()
                                     : "its registration is not complete",
               .fix = "start and enable nvidia-fabricmanager, in exactly the driver's version, and read its log"});
}

}  // namespace

void judge_gpu_nvlinks(const HealthCase& health) {
  if (health.subject.gpu->mig_enabled()) return;  // MIG turns the links off
  const int up = health.subject.latest().nvlinks_up_size();
  if (up > 0) health.result.measure("nvlinks", up, "links");
  if (auto finding = missing_links(health)) health.find(std::move(*finding));
  judge_link_errors(health);
  judge_fabric(health);
  judge_fabric_health(health);
}

}  // namespace muster
