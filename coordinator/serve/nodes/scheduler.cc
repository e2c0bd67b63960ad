#include "coordinator/serve/nodes/scheduler.h"

#include <fmt/core.h>

#include <system_error>

#include "common/errors.h"
#include "common/text.h"
#include "common/text_encoding.h"
#include "coordinator/gate/slurm/slurm_text.h"
#include "coordinator/inputs/host_list.h"
#include "coordinator/meeting/helper_program.h"
#include "coordinator/serve/nodes/kubernetes.h"

namespace muster {
namespace {

constexpr double kSchedulerSeconds = 30;
constexpr size_t kMostOutputMib = 16;

std::string output_of(const std::string& name, const std::vector<std::string>& words, const std::atomic<bool>& cancel) {
  try {
    const HelperAnswer answer = ask_helper(words, Patience::of(kSchedulerSeconds, &cancel));
    if (!answer.code) throw InputError(fmt::format("{} gave no answer in {:g} s", name, kSchedulerSeconds));
    if (*answer.code != 0) throw InputError(fmt::format("{} ended with {}: {}", name, *answer.code, answer.complaint));
    if (answer.output.size() > kMostOutputMib << 20U)
      throw InputError(fmt::format("{} prints more than {} MiB", name, kMostOutputMib));
    if (auto text = decode_text(answer.output)) return *std::move(text);
    throw InputError(name + " prints no text");
  } catch (const std::system_error& error) {
    throw InputError(error.what());
  }
}

Occupancy ask_slurm(const std::atomic<bool>& cancel) {
  return read_sinfo(output_of("sinfo", {"sinfo", "--all", "--noheader", "--Node", "--format=%N|%T %G|%E"}, cancel));
}

Occupancy ask_command(const std::string& command, const std::atomic<bool>& cancel) {
  Occupancy occupancy{.of_the_rest = "the idle command does not list it"};
  for (const auto& host : expand_host_list(output_of("the idle command", {"/bin/sh", "-c", command}, cancel))) {
    occupancy.nodes[host.label()] = "";
  }
  return occupancy;
}

}  // namespace

Flags scheduler_flags() {
  return {{"scheduler", "slurm|kubernetes|none", "Who knows which nodes are idle; with none, all are"},
          {"idle-command", "COMMAND", "In place of a scheduler: a shell command that prints the idle nodes"},
          {"service-account", "DIR", "The token and ca.crt for Kubernetes (default: the pod's own)"}};
}

const std::string& Occupancy::why_taken(const std::string& node) const {
  const auto found = nodes.find(node);
  return found == nodes.end() ? of_the_rest : found->second;
}

// A mark after the state, as in "idle*" or "idle~", says that the node is silent, powered down or due for a reboot.
Occupancy read_sinfo(std::string_view output) {
  Occupancy occupancy{.of_the_rest = "Slurm has no node of this name"};
  for (const auto& line : split(output, "\n")) {
    const size_t first = line.find('|');
    const size_t second = line.find('|', first + 1);
    if (second == std::string::npos) continue;  // the rest of a reason that has several lines
    const std::string node = line.substr(0, first);
    const auto words = split(lower(line.substr(first + 1, second - first - 1)));
    const std::string state = words.empty() ? "" : words[0];
    if (const auto gpus = gpus_in_gres(words.size() > 1 ? words[1] : "")) occupancy.gpus[node] = gpus->count;
    const std::string reason = line.substr(second + 1);
    const bool own_drain = state == "drained" && lower(reason).starts_with("muster:");
    if (own_drain) occupancy.drained[node] = reason;
    const bool idle = own_drain || state == "idle" || state == "planned";
    occupancy.nodes[node] = idle ? "" : "Slurm has it as " + printable(state);
  }
  return occupancy;
}

Scheduler scheduler_of(const Settings& settings) {
  const std::string name = settings.choice("scheduler", {"none", "slurm", "kubernetes"});
  if (const auto command = settings.text("idle-command")) {
    if (name != "none" && !settings.outranks("idle-command", "scheduler"))
      settings.refuse("idle-command", "it takes the place of a scheduler, so give only one of them");
    return [line = *command](const std::atomic<bool>& cancel) { return ask_command(line, cancel); };
  }
  if (name == "slurm") return ask_slurm;
  if (name == "kubernetes") return kubernetes_scheduler(settings);
  // Loading a job's nodes slows it and misjudges them, so that is never what silence means.
  if (settings.has("every") && !settings.has("scheduler"))
    settings.refuse("every", "say who knows which nodes are idle: --scheduler slurm, kubernetes or none");
  return [](const std::atomic<bool>& /*cancel*/) { return Occupancy(); };
}

}  // namespace muster
