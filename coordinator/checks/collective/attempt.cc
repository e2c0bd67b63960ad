#include "coordinator/checks/collective/attempt.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <unordered_set>

#include "common/numbers.h"
#include "common/text.h"
#include "coordinator/checks/collective/allreduce.h"

namespace muster {
namespace {

std::vector<std::string> distinct_nodes(const std::vector<const v1::Task*>& tasks) {
  std::vector<std::string> nodes;
  std::unordered_set<std::string_view> seen;
  for (const auto* task : tasks) {
    if (seen.insert(task->node()).second) nodes.push_back(task->node());
  }
  return nodes;
}

bool is_own_failure(const v1::Trial& trial) {
  const auto kind = trial.outcome().failure().kind();
  return !trial.outcome().has_result() && kind != v1::Failure::PEER_FAILED && kind != v1::Failure::AGENT_LOST;
}

}  // namespace

Attempt::Attempt(Trials ranks) : ranks_(std::move(ranks)) {
  for (const auto* trial : ranks_) {
    if (auto report = result_of<v1::AllReduceReport>(*trial)) reports_.push_back({&trial->task(), *std::move(report)});
  }
}

std::vector<std::string> Attempt::nodes() const {
  std::vector<const v1::Task*> tasks;
  for (const auto* trial : ranks_) tasks.push_back(&trial->task());
  return distinct_nodes(tasks);
}

bool Attempt::any_failed_with(v1::Failure::Kind kind) const {
  return std::any_of(ranks_.begin(), ranks_.end(),
                     [&](const v1::Trial* trial) { return trial->outcome().failure().kind() == kind; });
}

const v1::Trial* Attempt::first_failure() const {
  const v1::Trial* first = nullptr;
  for (const auto* trial : ranks_) {
    if (is_own_failure(*trial) && (first == nullptr || trial->ended_s() < first->ended_s())) first = trial;
  }
  return first;
}

double Attempt::busbw(const v1::AllReduceSample& sample) const {
  return sample.seconds() > 0 ? bus_bandwidth(sample.bytes() / sample.seconds() / kGiga, ranks_.size()) : 0;
}

std::string Attempt::description() const {
  std::set<std::string> libraries;
  std::set<std::string> transports;
  for (const auto& [task, report] : reports_) {
    libraries.insert(report.library());
    if (!report.transport().empty()) transports.insert(report.transport());
  }
  return join(libraries, " and ") + (transports.empty() ? "" : ", over " + join(transports, " and "));
}

bool Attempt::report_wrong_world(std::string_view library, ResultDraft& result) const {
  std::vector<const v1::Task*> strays;
  std::string evidence;
  for (const auto& [task, report] : reports_) {
    if (report.world_size() == ranks_.size() && report.rank() == task->group().rank()) continue;
    if (strays.empty()) {
      evidence = fmt::format("rank {} of {} on {} took itself for rank {} of {}", task->group().rank(), ranks_.size(),
                             task->node(), report.rank(), report.world_size());
    }
    strays.push_back(task);
  }
  if (strays.empty()) return false;
  result.find(
      {.id = "allreduce.wrong_world",
       .nodes = distinct_nodes(strays),
       .summary = fmt::format("the {} ranks did not form one world", library),
       .evidence = evidence,
       .fix = fmt::format("check that every node loads the same {}, and that no site setting overrides how it starts",
                          library)});
  return true;
}

void Attempt::report_wrong_results(std::string_view library, ResultDraft& result) const {
  if (report_wrong_world(library, result)) return;
  std::vector<const v1::Task*> wrong;
  std::string evidence;
  for (const auto& [task, report] : reports_) {
    const auto& all = report.samples();
    const auto sample =
        std::find_if(all.begin(), all.end(), [](const auto& each) { return each.wrong_elements() > 0; });
    if (sample == all.end()) continue;
    if (wrong.empty()) {
      const auto& first = sample->first_wrong();
      evidence = fmt::format(
          "on {}, rank {}, {} element {:.0f} of a {:.0f}-byte message was {} and not {}; {:.0f} wrong there",
          task->node(), report.rank(), precision_name(sample->precision()), first.index(), first.bytes(), first.found(),
          first.expected(), sample->wrong_elements());
    }
    wrong.push_back(task);
  }
  if (wrong.empty()) return;

  // Damage that one rank alone sees happened there, or on its last hop. Any other could have come from anywhere.
  const bool located = wrong.size() == 1;
  const bool has_gpu = located && !wrong[0]->gpus().empty();
  result.find({.id = "allreduce.wrong_value",
               .nodes = located ? distinct_nodes(wrong) : std::vector<std::string>(),
               .part = {.component = located ? fmt::format("rank {}", wrong[0]->group().rank()) : "",
                        .uuid = has_gpu ? wrong[0]->gpus(0) : ""},
               .summary = fmt::format("the {} all-reduce gave wrong sums", library),
               .evidence = fmt::format("{}; {} of {} ranks saw wrong values", evidence, wrong.size(), ranks_.size()),
               .fix = located ? "test this node's memory, GPU and adapter with `muster check --level standard`"
                              : "run `muster check --level standard` on each half of these nodes to find the source",
               .action = located ? v1::DRAIN : v1::RETEST,
               .explained_by = {"gpu.wrong", "host.memory_corrupt"}});
}

void Attempt::report_failures(std::string_view library, bool repeated, ResultDraft& result) const {
  const v1::Trial* first = first_failure();
  if (first == nullptr || any_failed_with(v1::Failure::AGENT_LOST)) {
    result.not_measured("a rank's agent was lost");
    return;
  }
  Trials failed;
  std::copy_if(ranks_.begin(), ranks_.end(), std::back_inserter(failed),
               [](const v1::Trial* trial) { return is_own_failure(*trial); });
  const auto kind = first->outcome().failure().kind();
  const bool library_failed = kind == v1::Failure::CALL_FAILED || kind == v1::Failure::CRASHED;
  if (kind == v1::Failure::UNAVAILABLE || kind == v1::Failure::REFUSED ||
      (!library_failed && failed.size() < ranks_.size())) {
    for (const auto* trial : failed) result.task_failed(*trial);
    return;
  }
  const auto culprits = failed.size() < ranks_.size() ? std::vector{first->task().node()} : std::vector<std::string>();
  result.find(
      {.id = "allreduce.failed",
       .severity = library_failed && repeated ? v1::FAIL : v1::ERROR,
       .nodes = culprits,
       .summary = fmt::format("the {} all-reduce {}", library, library_failed ? "fails" : "did not finish"),
       .evidence = fmt::format("{} of {} ranks, first on {}: {}", failed.size(), ranks_.size(), first->task().node(),
                               describe(first->outcome().failure())),
       .fix =
           "check that the nodes reach each other on all TCP ports of the job's interface (`muster check --only net`)",
       .action = library_failed && repeated ? v1::FIX : v1::RETEST,
       .explained_by = {"net.", "gpu."},
       .in_doubt = nodes()});
}

}  // namespace muster
