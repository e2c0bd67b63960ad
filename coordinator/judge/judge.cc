#include "coordinator/judge/judge.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "common/text.h"
#include "coordinator/checks/allocation.h"
#include "coordinator/checks/check.h"
#include "coordinator/judge/attendance.h"
#include "coordinator/judge/blame.h"
#include "coordinator/judge/libraries_used.h"
#include "coordinator/judge/shared_causes.h"
#include "coordinator/judge/verdict.h"

namespace muster {
namespace {

std::vector<CheckAssessment> assess_checks(const v1::Record& record, const RunView& run) {
  std::vector<CheckAssessment> all;
  all.reserve(record.inputs().checks_size() + 1);  // growing would copy them
  all.push_back({.check = kAttendanceCheck});
  std::vector<std::string> unfinished;
  const auto& finished = record.evidence().finished_checks();
  for (const auto& id : record.inputs().checks()) {
    const Check* check = find_check(id);
    auto& [name, assessment] = all.emplace_back(CheckAssessment{.check = id});
    if (run.nodes().empty()) continue;
    if (check != nullptr && !record.inputs().job().root().empty() && !check->reads_software && run.trials(id).empty()) {
      assessment.add(names_of(run.nodes())).skip("it needs a running machine, and --root gives a tree");
    } else if (would_disturb_other_jobs(record.inputs(), id)) {
      assessment.add(names_of(run.nodes())).skip("it would slow the other jobs on a shared node");
    } else if (check != nullptr && std::find(finished.begin(), finished.end(), id) != finished.end()) {
      check->assess(run, assessment);
    } else {
      assessment.add(names_of(run.nodes()))
          .not_measured(check != nullptr ? "it did not finish" : "this release lacks the check");
      unfinished.push_back(id);
    }
  }
  assess_attendance(record, run, unfinished, all.front().assessment);
  remark_on_libraries(record, all.front().assessment);
  return all;
}

// Only the results can tell that a row of the policy has a misspelt measurement, or fits nothing that is judged.
void note_unused_rates(v1::Record& record) {
  for (const auto& row : record.inputs().policy().rates()) {
    std::set<std::string> names;
    bool judged = false;
    for (const auto& result : record.results()) {
      if (result.check() != row.check()) continue;
      for (const auto& each : result.measurements()) {
        names.insert(each.name());
        const bool held_to_it = each.reference() == "policy" || each.expected() >= row.value();
        judged = judged || (each.name() == row.measurement() && held_to_it);
      }
    }
    if (names.empty() || judged) continue;
    const std::string why =
        names.contains(row.measurement()) ? "judged no such rate of that row's nodes" : "measured " + join(names, ", ");
    record.add_notes(
        fmt::format("The policy's rate {} was not used: {} {}.", in_quotes(row.measurement()), row.check(), why));
  }
}

}  // namespace

void judge(v1::Record& record) {
  record.set_format_version(kRecordFormatVersion);
  record.clear_results();
  record.clear_findings();
  record.clear_notes();
  const RunView run(record);
  const NodesInDoubt in_doubt = assign_blame(assess_checks(record, run), record);
  drop_software_symptoms(record);
  add_shared_differences(run, record);
  note_unused_rates(record);
  give_verdicts(in_doubt, record);
}

int exit_code_for(v1::Verdict verdict) {
  if (verdict == v1::READY) return 0;
  return verdict == v1::NOT_READY ? 1 : 3;
}

}  // namespace muster
