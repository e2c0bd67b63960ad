#include "coordinator/gate/gate_options.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "common/errors.h"
#include "common/files.h"
#include "common/text.h"
#include "coordinator/cli/run_options.h"
#include "coordinator/gate/slurm/slurm.h"
#include "coordinator/inputs/check_selection.h"
#include "coordinator/serve/api/client.h"

namespace muster {
namespace {

using Caller = GateOptions::Caller;

// The choices are in the order of the enum.
template <typename Enum>
Enum chosen_by_order(const Settings& settings, const std::string& name, const std::vector<std::string>& choices) {
  return static_cast<Enum>(std::ranges::find(choices, settings.choice(name, choices)) - choices.begin());
}

DrainCap drain_cap_of(const Settings& settings) {
  const auto given = settings.text("most-drained");
  if (!given) return {};
  std::string_view text = trim(*given);
  const bool percent = text.ends_with('%');
  if (percent) text = trim(text.substr(0, text.size() - 1));
  const std::optional<double> amount =
      percent ? parse_number<double>(text) : std::optional<double>(parse_number<uint32_t>(text));
  if (!amount || std::isnan(*amount) || *amount < 0 || (percent && *amount > 100))
    settings.refuse("most-drained", in_quotes(*given) + " is neither a number of nodes nor a share such as 5%");
  return {.amount = *amount, .percent = percent};
}

std::string name_of_this_node() {
  for (const char* variable : {"SLURMD_NODENAME", "NODE_NAME"}) {
    if (auto name = slurm_variable(variable); !name.empty()) return name;
  }
  return read_value("/proc/sys/kernel/hostname");
}

void choose_gated_nodes(const Settings& settings, GateOptions& options) {
  if (options.caller == Caller::kSlurmController) {
    options.nodes = expand_host_names(slurm_variable("SLURM_JOB_NODELIST"));
    if (options.nodes.empty()) throw InputError("SLURM_JOB_NODELIST names no node: is Slurm the caller?");
    return;
  }
  options.nodes = expand_host_names(settings.text("node").value_or(name_of_this_node()));
  options.here = options.caller != Caller::kSlurmHealth || !settings.has("node");
  if (options.nodes.empty() || (options.here && options.nodes.size() > 1))
    settings.refuse("node", "it takes this node's name, or for slurm-health a list");
}

// A gate knows nothing of the job's Python, so of `env` it takes only the driver.
std::vector<std::string> gate_checks(const Settings& settings, v1::Level level) {
  const auto only = settings.has("only") ? settings.list("only") : split("env.driver host gpu net mpi nccl amp");
  auto skip = settings.list("skip");
  skip.emplace_back("launch");
  return select_checks(only, skip, level);
}

double gate_timeout_s(const Settings& settings, const GateOptions& options) {
  constexpr double kPluginTimeout = 3;
  constexpr double kQuickTimeout = 50;
  constexpr double kStandardTimeout = 900;
  if (const auto given = settings.seconds("timeout")) return *given;
  if (options.caller == Caller::kNodeProblemDetector) return kPluginTimeout;
  // Slurm kills a health check at 60 s.
  const bool is_health_check = options.caller == Caller::kSlurmHealth && options.here;
  return options.level == v1::QUICK || is_health_check ? kQuickTimeout : kStandardTimeout;
}

}  // namespace

size_t DrainCap::of(size_t cluster_size) const {
  if (!percent || amount == 0) return static_cast<size_t>(amount);
  return std::max<size_t>(1, static_cast<size_t>(amount * static_cast<double>(cluster_size) / 100));
}

Flags gate_flags() {
  return Flags{{"for", "CALLER", "slurm-ctld, slurm-prolog, slurm-health or npd"}} + server_flags() +
         Flags{{"history", "FILE", "With no server: where the gate keeps its own verdicts"}} + trust_flags() +
         Flags{{"node", "NAME", "This node's name; for slurm-health, a list to look after from here"},
               {"max-age", "DURATION", "Of a stored verdict (default: the server's, else 1h)"},
               {"timeout", "DURATION", "For the whole gate (default 50s at level quick; 3s for npd)"},
               {"on-inconclusive", "run|stop|drain", "What slurm-ctld does when the nodes cannot be checked"},
               {"most-drained", "N|N%", "The nodes that Muster may have drained at once (default 10%)"},
               {"most-requeues", "N", "A job restarted this often is let through (default 3)"},
               {"dry-run", "", "Say what would be done, change nothing, and exit with 0"},
               {"log", "FILE", "Also add what it says to this file"},
               {"level", "quick|standard", "Of its checks, and the lowest whose pass counts"},
               {"only", "LIST", "Check ids or families to run (default: env.driver, host, gpu, net, mpi, nccl, amp)"},
               {"skip", "LIST", "Check ids or families to leave out"},
               {"expect-gpus", "N", "For nodes whose GPUs Slurm does not count"},
               {"rails", "LIST", "The interfaces or RDMA ports that jobs use"},
               {"env", "NAME=VALUE", "A variable that jobs have, such as NCCL_IB_HCA; may repeat"},
               {"topology", "FILE", "Slurm's topology.conf"},
               {"policy", "FILE", "The site's thresholds, expectations and waivers, in YAML"}};
}

GateOptions gate_options_of(const Settings& settings) {
  constexpr double kOwnMaxAge = 3600;
  constexpr uint32_t kMostRequeues = 1000;
  if (!settings.has("for")) throw InputError("say who calls: --for slurm-ctld, slurm-prolog, slurm-health or npd");
  GateOptions options;
  options.caller = chosen_by_order<Caller>(settings, "for", {"slurm-ctld", "slurm-prolog", "slurm-health", "npd"});
  const bool only_reads = options.caller == Caller::kSlurmHealth || options.caller == Caller::kNodeProblemDetector;
  if (only_reads && !settings.has("server") && !settings.has("history"))
    settings.refuse("for", "it needs stored verdicts: pass --server or --history");
  choose_gated_nodes(settings, options);
  options.level = settings.choice("level", {"quick", "standard"}) == "quick" ? v1::QUICK : v1::STANDARD;
  options.checks = gate_checks(settings, options.level);
  options.heeded_checks = gate_checks(settings, v1::SOAK);
  options.max_age_s = settings.seconds("max-age").value_or(settings.has("server") ? 0 : kOwnMaxAge);
  options.timeout_s = gate_timeout_s(settings, options);
  options.on_inconclusive =
      chosen_by_order<GateOptions::OnInconclusive>(settings, "on-inconclusive", {"run", "stop", "drain"});
  options.cap = drain_cap_of(settings);
  options.most_requeues = settings.count("most-requeues", 0, kMostRequeues).value_or(options.most_requeues);
  options.dry_run = settings.is_on("dry-run");
  return options;
}

}  // namespace muster
