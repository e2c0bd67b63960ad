#include "coordinator/sweep/sweep_run.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "common/text.h"
#include "coordinator/checks/net/rail_rates.h"
#include "coordinator/checks/net/reachable.h"
#include "coordinator/sweep/sweep_ranks.h"
#include "coordinator/sweep/sweep_table.h"

namespace muster {
namespace {

constexpr std::string_view kSweepStep = "allreduce";

std::vector<std::string> missing_nodes(const v1::Record& record) {
  const RunView run(record);
  const Nodes reachable_nodes = nodes_for_collectives(run);
  const std::set<const v1::Node*> reachable(reachable_nodes.begin(), reachable_nodes.end());
  std::vector<std::string> problems;
  for (const auto& node : record.nodes()) {
    const auto kind = node.absence().kind();
    if (reachable.contains(&node) || kind == v1::Absence::DUPLICATE ||
        (kind == v1::Absence::BUSY && run.inputs().skip_busy()))
      continue;
    problems.push_back(fmt::format("{} cannot take part: {}", node.name(),
                                   node.has_absence()
                                       ? node.absence().detail()
                                       : "it does not reach the other nodes; `muster check --only net` says why"));
  }
  return problems;
}

// That of nccl-tests' program for the collective.
std::string program_name(const v1::SweepPlan& plan) {
  return lower(v1::SweepPlan::Collective_Name(plan.collective())) + "_perf";
}

std::string sweep_preamble(const SweepFlags& flags, const v1::SweepPlan& plan, const SweepRanks& ranks,
                           const std::vector<v1::SweepReport>& reports) {
  const bool by_factor = flags.step_factor > 1;
  std::string text = fmt::format(
      "# Collective test starting: {}\n"
      "# nThread 1 nGpus 1 minBytes {} maxBytes {} step: {}({}) warmup iters: {} iters: {} agg iters: 1 validation: {} "
      "graph: 0\n"
      "#\n# Using devices\n",
      program_name(plan), parse_byte_size(flags.min_bytes, ""), parse_byte_size(flags.max_bytes, ""),
      by_factor ? flags.step_factor : parse_byte_size(flags.step_bytes, ""), by_factor ? "factor" : "bytes",
      plan.warmups(), plan.iterations(), plan.checks());
  std::set<std::string> transports;
  for (size_t rank = 0; rank < reports.size(); ++rank) {
    text += fmt::format("#  Rank {:2} Group  0 Pid {:6} on {:>10} {}\n", rank, reports[rank].pid(),
                        ranks.tasks[rank].node(), printable(ranks.devices[rank]));
    for (const auto& transport : split(reports[rank].transport(), ",")) transports.insert(printable(transport));
  }
  return text + fmt::format("#\n# {}{}{}\n", printable(reports.front().library()), transports.empty() ? "" : ", over ",
                            join(transports, ", "));
}

std::string as_comment(const std::string& paragraph) {
  constexpr size_t kWidth = 116;
  std::string text;
  std::string line = "#";
  for (const auto& word : split(paragraph)) {
    if (line.size() + word.size() >= kWidth) text += std::exchange(line, "#") + "\n";
    line += " " + printable(word);
  }
  return text + line + "\n";
}

std::string expectation_text(const ExpectedBusbw& expected, const SweepTable& table) {
  if (!expected.rate) return "# Expected busbw       : no figure\n" + as_comment(expected.why);
  const double share = table.best_busbw / *expected.rate;
  std::string reading =
      fmt::format("The best row read {} GB/s, {:.0f}% of that.", rounded(table.best_busbw), 100 * share);
  if (share < 0.8) {
    // Links reach their rate at about 10 ms a message.
    const bool too_small = table.best_at_bytes < *expected.rate * 1e7;
    reading +=
        too_small ? " Its size is too small to fill the links: raise -e." : " `muster check` names what is slow.";
  }
  return fmt::format("# Expected busbw       : about {} GB/s at large sizes\n", rounded(*expected.rate)) +
         as_comment(expected.why) + as_comment(reading);
}

// Empty unless every rank gave one, and all were of one world.
std::vector<v1::SweepReport> collect_reports(const Trials& trials, SweepOutcome& outcome) {
  constexpr size_t kMostProblems = 8;
  std::vector<v1::SweepReport> reports;
  for (const auto* trial : trials) {
    const auto report = result_of<v1::SweepReport>(*trial);
    if (report && report->world_size() == trials.size()) {
      reports.push_back(*report);
    } else if (trial->outcome().failure().kind() != v1::Failure::PEER_FAILED &&
               outcome.problems.size() < kMostProblems) {
      outcome.problems.push_back(
          fmt::format("rank {} on {}: {}", trial->task().group().rank(), trial->task().node(),
                      report ? fmt::format("it counts {} ranks, not {}", report->world_size(), trials.size())
                             : describe(trial->outcome().failure())));
    }
  }
  if (reports.size() == trials.size() && !reports.empty()) return reports;
  if (outcome.problems.empty()) outcome.problems.emplace_back("the sweep did not run");
  return {};
}

}  // namespace

void select_checks_before_sweep(v1::Inputs& inputs) {
  for (const auto& check : all_checks()) {
    if (check.stage == Stage::kReachability || check.id == kBandwidthCheck) inputs.add_checks(std::string(check.id));
  }
}

SweepOutcome run_sweep_on(Engine& engine, const v1::Record& record, const SweepFlags& flags, const v1::SweepPlan& plan,
                          const std::string& backend) {
  constexpr double kLongestTaskS = 3600;
  SweepOutcome outcome{.problems = missing_nodes(record)};
  if (!outcome.problems.empty()) return outcome;
  engine.run_checks();
  outcome.problems = missing_nodes(record);
  if (!outcome.problems.empty()) return outcome;

  const double left_s = std::clamp(record.inputs().timeout_s() - record.evidence().seconds(), 0.001, kLongestTaskS);
  const SweepRanks ranks =
      place_sweep(RunView(record), plan, backend, std::chrono::milliseconds(static_cast<int64_t>(left_s * 1000)));
  outcome.problems = ranks.problems;
  if (!outcome.problems.empty()) return outcome;
  engine.run_step(kSweepStep, ranks.tasks);

  const auto reports = collect_reports(RunView(record).trials(kSweepStep), outcome);
  if (reports.empty()) return outcome;
  const SweepTable table = make_sweep_table(plan, reports);
  outcome.text = sweep_preamble(flags, plan, ranks, reports) + table.text + expectation_text(ranks.expected, table);
  outcome.text += fmt::format("#\n# Collective test concluded: {}\n", program_name(plan));
  outcome.wrong = table.wrong_results > 0;
  if (reports.front().out_of_time())
    outcome.problems.emplace_back(
        "the remaining sizes would not finish in time: raise --timeout, up to 1h, or lower -n");
  return outcome;
}

}  // namespace muster
