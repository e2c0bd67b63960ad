#include "coordinator/judge/attendance.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/text.h"
#include "coordinator/checks/check.h"
#include "coordinator/inputs/host_list.h"
#include "muster/v1/software.pb.h"

namespace muster {
namespace {

Finding finding_for_absence(v1::Absence::Kind kind) {
  switch (kind) {
    case v1::Absence::UNREACHABLE:
      return {.id = "agent.unreachable",
              .summary = "no agent could be reached",
              .fix = "check the host's name and route, and start `muster agent` on it"};
    case v1::Absence::REJECTED:
      return {
          .id = "agent.rejected",
          .summary = "the port answers, and not as an agent that trusts this coordinator",
          .fix =
              "give both sides --insecure, or the agent/ and coordinator/ folders of one `muster certs` as --tls-dir"};
    case v1::Absence::BUSY:
      return {.id = "agent.busy",
              .summary = "another run holds the node",
              .fix = "run again when it has ended, or pass --busy wait or --busy skip",
              .action = v1::RETEST};
    case v1::Absence::DUPLICATE:
      return {.id = "agent.duplicate",
              .summary = "two hosts of the list are the same agent",
              .fix = "name each node once, and check that these names resolve to different addresses"};
    case v1::Absence::LOST:
      return {.id = "agent.lost",
              .summary = "the agent was lost during the run",
              .fix = "see whether the node went down, and what its agent logged; then run again",
              .action = v1::RETEST};
    default:
      return {.id = "agent.silent",
              .summary = "the agent does not answer",
              .fix = "check that the node is up, that its agent is not stopped, and that no firewall drops its port",
              .action = v1::RETEST};
  }
}

// A short-lived agent is no daemon that someone forgot to start.
Finding finding_for_absent(const v1::Record& record, const v1::Node& node) {
  const bool never_came = node.absence().kind() == v1::Absence::UNREACHABLE;
  if (never_came && node.address().starts_with("ssh:")) {
    return {.id = "agent.ssh_failed",
            .summary = "no agent could be started over ssh",
            .fix =
                "the node needs a login that asks nothing, tar and gzip, room in /tmp, and an archive that suits "
                "its processor and glibc; see --ssh-command and --archive"};
  }
  if (never_came && record.inputs().within_job()) {
    return {.id = "agent.never_joined",
            .summary = "the node did not join the check",
            .fix =
                "start the same command there, with a shared home folder or the same --secret-file; if it is only "
                "slow to start, raise --join-timeout"};
  }
  return finding_for_absence(node.absence().kind());
}

void report_absences(const v1::Record& record, Assessment& out) {
  std::vector<std::string> skipped;
  for (const auto& node : record.nodes()) {
    if (was_skipped_as_busy(record, node)) {
      skipped.push_back(node.name());
    } else if (node.has_absence()) {
      Finding finding = finding_for_absent(record, node);
      finding.severity = v1::ERROR;
      finding.nodes = {node.name()};
      finding.evidence = node.absence().detail();
      out.add({node.name()}).find(std::move(finding));
    }
  }
  if (skipped.empty()) return;
  out.add(skipped).skip("a job or another run holds it");
  out.remark(fmt::format("Skipped as busy, and not tested: {}.", fold_host_names(skipped)));
}

bool judges_software(const RunView& run) {
  return std::ranges::any_of(all_checks(),
                             [&](const Check& check) { return check.reads_software && run.selected(check.id); });
}

// gpu.inventory answers for the list of GPUs.
void report_missing_facts(const RunView& run, Assessment& out) {
  for (const auto* trial : run.trials(kFingerprintStep)) {
    const auto& task = trial->task();
    if (!trial->outcome().has_failure() || run.node(task.node()).has_absence()) continue;
    if (task.spec().Is<v1::ReadSystemTask>()) out.add({task.node()}).task_failed(*trial);
    if (task.spec().Is<v1::ReadSoftwareTask>() && judges_software(run)) out.add({task.node()}).task_failed(*trial);
    if (task.spec().Is<v1::FindLibrariesTask>() && run.selected("env.consistency"))
      out.add({task.node()}).task_failed(*trial);
  }
}

}  // namespace

bool was_skipped_as_busy(const v1::Record& record, const v1::Node& node) {
  return record.inputs().skip_busy() && node.absence().kind() == v1::Absence::BUSY;
}

void assess_attendance(const v1::Record& record, const RunView& run, const std::vector<std::string>& unfinished_checks,
                       Assessment& out) {
  report_absences(record, out);
  report_missing_facts(run, out);
  if (record.evidence().complete() && unfinished_checks.empty()) return;
  out.add(names_of(run.nodes()))
      .find({.id = "muster.unfinished",
             .severity = v1::ERROR,
             .summary = "the run did not reach its end",
             .evidence = fmt::format("the evidence ends at {:.1f} s{}", record.evidence().seconds(),
                                     unfinished_checks.empty() ? "" : ", without " + join(unfinished_checks, ", ")),
             .fix = "run again, with a longer --timeout if it was not interrupted",
             .action = v1::RETEST});
}

}  // namespace muster
