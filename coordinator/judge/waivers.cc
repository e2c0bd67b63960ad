#include "coordinator/judge/waivers.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/text.h"
#include "coordinator/checks/check.h"
#include "coordinator/inputs/host_list.h"

namespace muster {
namespace {

// Empty when the id is a finding's.
std::string note_on_waived_id(const std::string& id) {
  std::vector<std::string> known{
#include "data/finding_ids.inc"
  };
  std::erase_if(known, [](const std::string& each) { return find_check(each) != nullptr; });
  if (std::ranges::find(known, id) != known.end()) return "";
  const std::string flaw = find_check(id) != nullptr
                               ? "that is a check, and a waiver takes the id that ends a finding's first line"
                               : "no finding has that id" + suggestion(id, known);
  return fmt::format("The waiver of {} does nothing: {}.", in_quotes(id), flaw);
}

}  // namespace

Waivers::Waivers(const v1::Inputs& inputs) : day_(inputs.started().substr(0, sizeof "YYYY-MM-DD" - 1)) {
  for (const auto& waiver : inputs.policy().waivers()) {
    auto& entry = entries_.emplace_back(Entry{.waiver = &waiver});
    for (const auto& name : expand_host_names(waiver.nodes())) entry.nodes.insert(lower(name));
    if (auto note = note_on_waived_id(waiver.finding()); !note.empty()) notes_.insert(std::move(note));
  }
}

bool Waivers::covers(const Entry& entry, const v1::Finding& finding) {
  const auto& waiver = *entry.waiver;
  const auto is_listed = [&](const std::string& node) { return entry.nodes.contains(lower(node)); };
  const auto& blamed = finding.nodes();
  return waiver.finding() == finding.id() &&
         (waiver.component().empty() || lower(waiver.component()) == lower(finding.component())) &&
         (entry.nodes.empty() || (!blamed.empty() && std::all_of(blamed.begin(), blamed.end(), is_listed)));
}

void Waivers::apply(v1::Finding& finding) {
  if (finding.severity() == v1::ERROR) return;
  for (const auto& entry : entries_) {
    if (!covers(entry, finding)) continue;
    const auto& waiver = *entry.waiver;
    const std::string subject =
        waiver.nodes().empty() ? waiver.finding() : fmt::format("{} on {}", waiver.finding(), waiver.nodes());
    if (day_ > waiver.until()) {
      notes_.insert(fmt::format("The waiver of {} expired after {}.", subject, waiver.until()));
      continue;
    }
    finding.set_waiver(
        fmt::format("until {}{}{}", waiver.until(), waiver.reason().empty() ? "" : ": ", waiver.reason()));
    finding.set_severity(finding.severity() == v1::FAIL ? v1::WARN : v1::PASS);
    if (finding.severity() == v1::PASS) notes_.insert(fmt::format("{} is waived {}.", subject, finding.waiver()));
    return;
  }
}

}  // namespace muster
