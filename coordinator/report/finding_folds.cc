#include "coordinator/report/finding_folds.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "common/text.h"
#include "coordinator/inputs/host_list.h"

namespace muster {

std::string FindingFold::place() const {
  std::vector<std::string> nodes;
  for (const auto* finding : findings) nodes.insert(nodes.end(), finding->nodes().begin(), finding->nodes().end());
  const bool names_part = first().summary().find(first().component()) != std::string::npos;
  return fold_host_names(nodes) + (names_part ? "" : " " + first().component());
}

std::string FindingFold::evidence() const {
  const auto agrees = [&](const v1::Finding* other) { return other->evidence() == first().evidence(); };
  if (first().nodes().empty() || std::ranges::all_of(findings, agrees)) return first().evidence();
  return fmt::format("on {}: {} (the others' figures are in the JSON)", first().nodes(0), first().evidence());
}

std::string FindingFold::identity() const {
  if (findings.size() > 1) return "";
  std::vector<std::string> marks;
  if (!first().pci_address().empty()) marks.push_back("PCI " + first().pci_address());
  if (!first().uuid().empty()) marks.push_back(first().uuid());
  if (!first().serial().empty()) marks.push_back("serial " + first().serial());
  return join(marks, ", ");
}

std::vector<FindingFold> fold_findings(const v1::Record& record) {
  std::vector<FindingFold> folds;
  std::map<std::string, size_t> places;
  for (const auto& finding : record.findings()) {
    const std::string key =
        join(std::vector{finding.id(), v1::Status_Name(finding.severity()), v1::Action_Name(finding.action()),
                         finding.component(), finding.summary(), finding.fix(), finding.waiver()},
             "\n");
    const auto [place, is_new] = places.try_emplace(key, folds.size());
    if (is_new) folds.emplace_back();
    folds[place->second].findings.push_back(&finding);
  }
  return folds;
}

std::string remedy_of(const v1::Finding& finding) {
  return finding.action() == v1::DRAIN ? "drain the node, and " + finding.fix() : finding.fix();
}

}  // namespace muster
