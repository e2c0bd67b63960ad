#include "coordinator/judge/blame.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "common/text.h"
#include "coordinator/checks/allocation.h"
#include "coordinator/judge/waivers.h"

namespace muster {
namespace {

// A finding, with the result that it came from.
struct Charge {
  const Finding* draft;
  v1::Result* result;
  v1::Finding finding;
};

v1::Finding to_message(const Finding& draft, const std::string& check) {
  v1::Finding finding;
  finding.set_id(draft.id);
  finding.set_severity(draft.severity);
  finding.mutable_nodes()->Add(draft.nodes.begin(), draft.nodes.end());
  finding.set_component(printable(draft.part.component));
  finding.set_pci_address(draft.part.pci_address);
  finding.set_uuid(draft.part.uuid);
  finding.set_serial(draft.part.serial);
  finding.set_summary(printable(draft.summary));
  finding.set_evidence(printable(draft.evidence));
  finding.set_fix(printable(draft.fix));
  finding.set_action(draft.action);
  finding.set_check(check);
  return finding;
}

// Who is blamed for what, and how gravely, by findings that are no symptoms.
class Causes {
 public:
  explicit Causes(const std::vector<Charge>& charges) {
    for (const auto& [draft, result, finding] : charges) {
      if (!draft->explained_by.empty()) continue;
      auto& blamed = blamed_[{draft->id, gravity(finding.severity())}];
      blamed.insert(draft->nodes.begin(), draft->nodes.end());
      if (draft->nodes.empty()) blamed.insert("");
    }
  }

  bool explain(const Charge& symptom) const {
    for (const auto& [cause, blamed] : blamed_) {
      const auto& prefixes = symptom.draft->explained_by;
      const auto names_it = [&id = cause.first](const std::string& prefix) { return id.starts_with(prefix); };
      if (cause.second < gravity(symptom.finding.severity()) ||
          std::none_of(prefixes.begin(), prefixes.end(), names_it))
        continue;
      const auto is_blamed = [&nodes = blamed](const std::string& node) { return nodes.contains(node); };
      const auto& took_part = symptom.draft->cause_is_on_own_node ? symptom.finding.nodes() : symptom.result->nodes();
      if (is_blamed("") || std::any_of(took_part.begin(), took_part.end(), is_blamed)) return true;
    }
    return false;
  }

 private:
  std::map<std::pair<std::string, int>, std::unordered_set<std::string>> blamed_;
};

void raise_status(v1::Result& result, v1::Status status) {
  if (gravity(status) > gravity(result.status())) result.set_status(status);
}

void add_note(v1::Record& record, const std::string& note) {
  if (std::find(record.notes().begin(), record.notes().end(), note) == record.notes().end())
    record.add_notes(printable(note));
}

std::vector<Charge> add_results(const std::vector<CheckAssessment>& assessments, v1::Record& record) {
  std::vector<Charge> charges;
  for (const auto& [check, assessment] : assessments) {
    for (const auto& remark : assessment.remarks()) add_note(record, remark);
    for (const auto& draft : assessment.drafts()) {
      auto& result = *record.add_results() = draft.result();
      result.set_check(check);
      result.set_note(printable(result.note()));
      const bool empty = draft.own_status() == v1::STATUS_UNSPECIFIED && draft.findings().empty();
      result.set_status(empty ? v1::ERROR : draft.own_status());
      if (result.status() == v1::SKIPPED && !draft.findings().empty()) result.clear_status();
      for (const auto& finding : draft.findings()) charges.push_back({&finding, &result, to_message(finding, check)});
    }
  }
  return charges;
}

void note_doubt(const Charge& charge, bool fail_on_warn, NodesInDoubt& in_doubt) {
  if (charge.finding.severity() == v1::WARN && !fail_on_warn) return;
  if (charge.draft->in_doubt) {
    in_doubt.insert(charge.draft->in_doubt->begin(), charge.draft->in_doubt->end());
  } else if (charge.finding.nodes().empty()) {
    in_doubt.insert(charge.result->nodes().begin(), charge.result->nodes().end());
  }
}

// The contract's last guard: an ERROR that its check left unexplained still gets a finding.
void explain_lone_errors(v1::Record& record) {
  const auto is_grave = [](const v1::Finding& finding) { return gravity(finding.severity()) >= gravity(v1::ERROR); };
  if (std::any_of(record.findings().begin(), record.findings().end(), is_grave)) return;
  std::set<std::string> explained;
  for (const auto& result : record.results()) {
    if (result.status() != v1::ERROR || !explained.insert(result.check()).second) continue;
    *record.add_findings() = to_message({.id = "muster.not_measured",
                                         .severity = v1::ERROR,
                                         .summary = result.check() + " could not be measured",
                                         .evidence = result.note().empty() ? "it gave no result" : result.note(),
                                         .fix = "run again, or leave the check out with --skip",
                                         .action = v1::RETEST},
                                        result.check());
  }
}

}  // namespace

int gravity(v1::Status status) {
  constexpr std::array kOrder{v1::STATUS_UNSPECIFIED, v1::SKIPPED, v1::PASS, v1::WARN, v1::ERROR, v1::FAIL};
  return static_cast<int>(std::find(kOrder.begin(), kOrder.end(), status) - kOrder.begin());
}

NodesInDoubt assign_blame(const std::vector<CheckAssessment>& assessments, v1::Record& record) {
  auto charges = add_results(assessments, record);
  Waivers waivers(record.inputs());
  // First, so that a cause which no longer fails the run hides nothing that does.
  for (auto& charge : charges) {
    excuse_rate_beside_other_jobs(record.inputs(), charge.finding);
    waivers.apply(charge.finding);
  }
  const Causes causes(charges);
  NodesInDoubt in_doubt;
  std::unordered_set<std::string> said;
  for (auto& charge : charges) {
    auto& finding = charge.finding;
    const bool is_symptom = !charge.draft->explained_by.empty() && causes.explain(charge);
    raise_status(*charge.result, finding.severity());
    // Its cause may lie on another node, which does not make these ready.
    if (is_symptom && gravity(finding.severity()) > gravity(v1::WARN)) {
      in_doubt.insert(finding.nodes().begin(), finding.nodes().end());
      if (const auto& more = charge.draft->in_doubt) in_doubt.insert(more->begin(), more->end());
    }
    if (is_symptom || finding.severity() == v1::PASS) continue;
    if (finding.action() == v1::DRAIN && (finding.severity() != v1::FAIL || finding.nodes().empty())) {
      finding.set_action(finding.severity() == v1::FAIL ? v1::FIX : v1::NONE);
    }
    note_doubt(charge, record.inputs().fail_on_warn(), in_doubt);
    const std::string key = fmt::format("{}\n{}\n{}\n{}\n{}", finding.id(), gravity(finding.severity()),
                                        join(finding.nodes(), ","), finding.component(), finding.summary());
    if (said.insert(key).second) *record.add_findings() = std::move(finding);
  }
  for (const auto& note : waivers.notes()) add_note(record, note);
  explain_lone_errors(record);
  auto& findings = *record.mutable_findings();
  std::stable_sort(findings.pointer_begin(), findings.pointer_end(), [](const v1::Finding* a, const v1::Finding* b) {
    return gravity(a->severity()) > gravity(b->severity());
  });
  return in_doubt;
}

}  // namespace muster
