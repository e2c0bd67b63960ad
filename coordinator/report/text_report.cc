#include "coordinator/report/text_report.h"

#include <fmt/core.h>

#include "common/text.h"
#include "coordinator/report/finding_folds.h"
#include "coordinator/report/layout.h"
#include "coordinator/report/rate_table.h"
#include "coordinator/report/ready_hosts.h"
#include "coordinator/report/result_tables.h"
#include "coordinator/report/skipped_checks.h"

namespace muster {
namespace {

std::string painted(std::string_view word, const TextStyle& style) {
  const bool bad = word == "FAIL" || word == "NOT_READY";
  const char* colour = word == "READY" ? "32" : bad ? "31" : "33";
  return style.colour ? fmt::format("\033[1;{}m{}\033[0m", colour, word) : std::string(word);
}

// A hanging paragraph whose head starts with a status word.
std::string led_by(const std::string& word, size_t head_width, std::string_view text, const TextStyle& style) {
  return hanging(fmt::format("{:{}}", word, head_width), text, style.width)
      .replace(0, word.size(), painted(word, style));
}

std::string draw_finding(const FindingFold& fold, const TextStyle& style) {
  const auto& first = fold.first();
  const std::string place = fold.place();
  const std::string title = fmt::format("{}{}{} [{}]", place, place.empty() ? "" : ": ", first.summary(), first.id());

  std::string text = led_by(v1::Status_Name(first.severity()), 6, title, style);
  const auto add_line = [&](std::string_view label, const std::string& content) {
    if (!content.empty()) text += hanging(fmt::format("      {:10}", label), content, style.width);
  };
  add_line("evidence", fold.evidence());
  add_line("part", fold.identity());
  add_line("fix", remedy_of(first));
  add_line("waived", first.waiver());
  return text;
}

}  // namespace

std::string text_report(const v1::Record& record, const TextStyle& style) {
  const std::string verdict = v1::Verdict_Name(record.verdict());
  std::string text = led_by(verdict, verdict.size() + 2,
                            fmt::format("{} ({}, {:.1f} s)", record.summary(),
                                        lower(v1::Level_Name(record.inputs().level())), record.evidence().seconds()),
                            style);
  for (const auto& fold : fold_findings(record)) text += "\n" + draw_finding(fold, style);
  if (const std::string rates = rate_table(record); !rates.empty()) text += "\n" + rates;
  text += result_tables(record);

  std::string closing;
  if (const std::string skipped = skipped_checks(record); !skipped.empty())
    closing += hanging("Skipped: ", skipped, style.width);
  for (const auto& note : record.notes()) closing += hanging("", note, style.width);
  if (record.nodes_size() > 1 && !record.inputs().local()) {
    const std::string ready = ready_hosts_as_given(record);
    closing += fmt::format("Ready hosts: {}\n", ready.empty() ? "none" : ready);
  }
  return closing.empty() ? text : text + "\n" + closing;
}

}  // namespace muster
