#include "coordinator/gate/gate.h"

#include <algorithm>

#include "common/text.h"
#include "coordinator/cli/process_setup.h"
#include "coordinator/cli/side_process.h"
#include "coordinator/gate/faults.h"

namespace muster {
namespace {

// Even a misspelt line must not drain the node, so this asks only for a sign of Slurm.
int gate_failure_exit(const std::vector<std::string>& arguments) {
  const auto is_npd = [](const std::string& word) { return lower(word) == "npd" || lower(word).ends_with("=npd"); };
  const auto is_slurms = [](const std::string& word) { return lower(word).find("slurm") != std::string::npos; };
  if (std::ranges::any_of(arguments, is_npd)) return kNpdUnknownExit;
  const bool from_slurm = !slurm_variable("SLURM_SCRIPT_CONTEXT").empty() || std::ranges::any_of(arguments, is_slurms);
  return from_slurm ? 0 : kBadCallExit;
}

int own_failure_exit(const GateOptions& options) {
  return options.caller == GateOptions::Caller::kNodeProblemDetector ? kNpdUnknownExit : 0;
}

void report_own_failure(const GateOptions& options, const GateLog& log, const std::string& cause) {
  const bool is_npd = options.caller == GateOptions::Caller::kNodeProblemDetector;
  log.say(is_npd ? plain_text(cause, kNpdMessageBytes) : "INCONCLUSIVE  " + cause);
}

int answer_caller(const Settings& settings, const Services& services, const GateOptions& options, const GateLog& log) {
  const auto patience = Patience::of(options.timeout_s, catch_interrupts());
  const Slurm slurm(patience);
  ShownNodes shown;
  if (options.caller == GateOptions::Caller::kSlurmController)
    shown = std::async(std::launch::async, [&] { return slurm.nodes(options.nodes); });
  const auto source = settings.has("server") ? open_server(settings, patience)
                                             : open_own_source(settings, services, patience, options.here);
  const Gate gate{settings, options, *source, slurm, log, patience};
  switch (options.caller) {
    case GateOptions::Caller::kSlurmController:
      return gate_slurm_controller(gate, std::move(shown));
    case GateOptions::Caller::kSlurmProlog:
      return gate_slurm_prolog(gate);
    case GateOptions::Caller::kSlurmHealth:
      return gate_slurm_health(gate);
    default:
      return gate_node_problem_detector(gate);
  }
}

// The log may lie on a file system that hangs, so the watching process never writes it itself.
void write_log_aside(const std::function<void()>& write) {
  constexpr double kLogSeconds = 0.5;
  run_in_side_process(
      [&] {
        write();
        return 0;
      },
      kLogSeconds);
}

// In a child, so that neither a crash nor a hang of Muster's reaches the scheduler.
int run_gate(const Settings& settings, const Services& services) {
  const GateLog log(settings);
  GateOptions options;
  try {
    options = gate_options_of(settings);
  } catch (const std::exception& error) {
    write_log_aside([&] { log.note(error.what()); });
    throw;
  }
  // The child's code is raised by this, to tell it from that of a library that calls exit().
  constexpr int kAnswered = 100;
  const auto work = [&] {
    try {
      return kAnswered + answer_caller(settings, services, options, log);
    } catch (const std::exception& error) {
      report_own_failure(options, log, error.what());
      return kAnswered + own_failure_exit(options);
    }
  };
  const int code = run_in_side_process(work, options.timeout_s + 0.5).exit_code.value_or(0) - kAnswered;
  if (code >= 0 && code <= kStopJobExit) return code;
  write_log_aside([&] { report_own_failure(options, log, "the gate crashed, or ran out of time"); });
  return own_failure_exit(options);
}

const CommandRegistration kGateCommand({.name = "gate",
                                        .purpose = "Answer a scheduler: may the job start, and must a node drain?",
                                        .flags = gate_flags(),
                                        .failure_exit_of = gate_failure_exit,
                                        .run = run_gate});

}  // namespace
}  // namespace muster
