// launch.plan: what the launcher would work out on each node, and whether that makes one job.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "common/ip_address.h"
#include "common/text.h"
#include "coordinator/checks/check.h"
#include "coordinator/checks/launch/diagnosis.h"
#include "coordinator/checks/launch/rank_order.h"
#include "muster/v1/software.pb.h"

namespace muster {
namespace {

// A name server that does not answer costs 10 s for each name.
constexpr std::chrono::seconds kSurveyDeadline{35};

// Of a list, only the first entry is ever dialled. A few more let a short list of names be corrected.
v1::LaunchSurveyTask survey_for(const LaunchLine& line) {
  constexpr size_t kMostNames = 64;
  constexpr size_t kLongestText = 4096;
  Words hosts{line.master_host, line.host};
  for (size_t entry = 0; entry < std::min(line.ips.size(), kMostNames); ++entry)
    hosts.emplace_back(trim(line.ips[entry]));
  v1::LaunchSurveyTask task;
  for (const auto& host : std::set(hosts.begin(), hosts.end())) {
    if (!host.empty() && host.size() <= kLongestText && address_bytes(host).empty()) task.add_names(host);
  }
  const std::string interpreter = line.interpreter.find('/') != std::string::npos ? line.interpreter : "";
  for (const auto& path : {script_behind_value(line).value_or(line.script), line.log_dir, interpreter}) {
    if (const std::string whole = path_in_job(line, path); !whole.empty() && whole.size() <= kLongestText)
      task.add_paths(whole);
  }
  return task;
}

Tasks next_launch_survey(const RunView& run, unsigned round) {
  Tasks tasks;
  for (const auto* node : round == 0 ? run.live_nodes() : Nodes()) {
    const v1::Launch* launch = launch_for(run, *node);
    if (launch == nullptr) continue;
    const LaunchLine line = parse_launch_line(*launch, paddle_release(run, *node));
    tasks.emplace_back(make_task(node->name(), survey_for(line), kSurveyDeadline)).set_lane("launch");
  }
  return tasks;
}

void report_lines_without_node(const RunView& run, Assessment& out) {
  std::set<const v1::Launch*> used;
  for (const auto& node : run.named_nodes()) used.insert(launch_for(run, node));
  for (const auto& launch : run.inputs().launches()) {
    if (launch.node().empty() || used.contains(&launch)) continue;
    out.add({}).find({.id = "launch.not_predicted",
                      .severity = v1::ERROR,
                      .summary = fmt::format("a launch line is for {}, which is none of the nodes", launch.node()),
                      .evidence = "no node has this name, or was dialled by it",
                      .fix = "name the node in --launch-on as --hosts does"});
  }
}

void remark_on_assumptions(const LaunchJob& job, ResultDraft& result, Assessment& out) {
  const Launcher& first = job.launchers.front();
  if (first.paddle != nullptr) {
    result.note("as Paddle " + first.paddle->version() + " launches");
  } else {
    out.remark(fmt::format("No Paddle was found on {}, so the launch is predicted for Paddle {}.{}.", first.name(),
                           kNewestPaddle.major_number, kNewestPaddle.minor_number));
  }
  const LaunchWrappers& wrappers = first.line.wrappers;
  if (!wrappers.hides_python.empty()) {
    out.remark(fmt::format("{} gives the job its own {}, which Muster sees only when it is run inside.",
                           wrappers.hides_python, wrappers.hides_files.empty() ? "Python" : "files"));
  }
  if (wrappers.hides_files.empty() && first.line.workdir.empty() && !first.line.script.starts_with('/'))
    out.remark("The script and the log folder were not looked for: name the job's folder with --workdir.");
}

// What lay behind the first faults. The rest of what was amended may have come from an amendment.
void report_hidden_faults(const Diagnosis& corrected, ResultDraft& result) {
  for (const auto& [finding, amend] : corrected.amended) {
    if (finding.id == "launch.own_address" || finding.id == "launch.interface") result.find(finding);
  }
  for (const auto& fault : corrected.faults) {
    if (fault.stops_job() && !fault.amend) result.find(fault.finding);
  }
}

void assess_launch_plan(const RunView& run, Assessment& out) {
  if (run.inputs().launches().empty()) {
    out.add(names_of(run.nodes())).skip("no launch line was given");
    return;
  }
  report_lines_without_node(run, out);
  for (const auto* trial : run.trials(kLaunchPlanCheck)) {
    if (!result_of<v1::LaunchSurvey>(*trial)) out.add({trial->task().node()}).task_failed(*trial);
  }
  LaunchJob job = typed_job(run);
  if (job.launchers.empty()) return;
  auto& result = out.add(job.names());
  const Diagnosis diagnosis = diagnose(job);
  for (const auto& fault : diagnosis.faults) result.find(fault.finding);
  if (job.line().mode == LaunchLine::Mode::kOther) {
    result.skip(fmt::format("only collective jobs are predicted, and this is a job of the {}", job.line().other_mode));
    return;
  }
  result.examined();
  if (job.launchers.size() < job.named) result.not_measured("some of the job's nodes could not be asked");
  remark_on_assumptions(job, result, out);
  if (diagnosis.has_ranks) {
    result.table() = table_of_ranks(job);
    result.measure("ranks", result.table().rows_size(), "");
  }
  report_hidden_faults(correct(job), result);
}

const CheckRegistration kLaunchPlanRegistration({.id = kLaunchPlanCheck,
                                                 .purpose = "the launch line gives each worker its own rank and device",
                                                 .reads_software = true,
                                                 .next = next_launch_survey,
                                                 .assess = assess_launch_plan});

}  // namespace
}  // namespace muster
