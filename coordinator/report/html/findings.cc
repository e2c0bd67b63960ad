// The top of the page: the verdict, the findings, and a launch's tables.
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "common/text.h"
#include "coordinator/inputs/host_list.h"
#include "coordinator/report/finding_folds.h"
#include "coordinator/report/html/pieces.h"
#include "coordinator/report/html/sections.h"
#include "coordinator/report/ready_hosts.h"

namespace muster {
namespace {

Markup draw_tally(Mark mark, std::ptrdiff_t count, const std::string& what) {
  return tag(count == 0 ? "li.zero" : "li", tag("b", with_commas(count)), tag("span", sign_of(mark), what));
}

Markup labelled(const std::string& label, const Markup& content) {
  return content.empty() ? Markup() : markup_of(tag("dt", label), tag("dd", content));
}

Markup draw_card(const FindingFold& fold, size_t number) {
  constexpr size_t kLongestPlace = 2000;
  const auto& first = fold.first();
  const Mark mark = mark_of(first.severity());
  const std::string place = cut_to(trim(fold.place()), kLongestPlace);
  const bool has_action = first.action() != v1::NONE && first.action() != v1::ACTION_UNSPECIFIED;
  const Markup labels = tag("p.labels", tag("b.severity", sign_of(mark), v1::Status_Name(first.severity())),
                            has_action ? tag("span.action", v1::Action_Name(first.action())) : Markup(),
                            fold.findings.size() > 1 ? tag("span", many(fold.findings.size(), "time")) : Markup(),
                            tag("code", first.id()));
  return tag_with(
      "article.finding " + look_of(mark).style, {{"id", fmt::format("finding-{}", number)}}, labels,
      tag("h3", place.empty() ? Markup() : markup_of(tag("span.place", place), ": "), first.summary()),
      tag("dl", labelled("Evidence", markup_of(fold.evidence())), labelled("Part", markup_of(fold.identity())),
          labelled("Fix", markup_of(remedy_of(first))), labelled("Waived", markup_of(first.waiver()))));
}

// Counted by id, since thousands of nodes may each have a figure of their own in the summary.
Markup draw_unshown_findings(const std::vector<FindingFold>& folds) {
  struct Kind {
    size_t count = 0;
    std::vector<std::string> nodes;
  };
  if (folds.size() <= kMostFindingCards) return {};
  std::map<std::pair<Mark, std::string>, Kind, std::greater<>> kinds;
  for (size_t index = kMostFindingCards; index < folds.size(); ++index) {
    for (const auto* finding : folds[index].findings) {
      auto& kind = kinds[{mark_of(finding->severity()), finding->id()}];
      ++kind.count;
      kind.nodes.insert(kind.nodes.end(), finding->nodes().begin(), finding->nodes().end());
    }
  }
  Markup rows;
  for (const auto& [key, kind] : kinds) {
    rows += tag("tr", tag("td.whole", sign_of(key.first), look_of(key.first).word), tag("td", tag("code", key.second)),
                tag("td.number", with_commas(kind.count)), tag("td.hosts", fold_host_names(kind.nodes)));
  }
  return markup_of(tag("h3", "Further findings, whose evidence is in the JSON record"),
                   data_table("Further findings", {"Severity", "Finding", ">Count", "Nodes"}, rows));
}

Markup draw_host_lists(const v1::Record& record) {
  if (record.nodes_size() < 2 || record.inputs().local()) return {};
  std::vector<std::string> drained;
  for (const auto& finding : record.findings()) {
    if (finding.action() == v1::DRAIN) drained.insert(drained.end(), finding.nodes().begin(), finding.nodes().end());
  }
  const std::string ready = ready_hosts_as_given(record);
  return tag("dl.host-lists", labelled("Ready hosts", ready.empty() ? markup_of("none") : to_copy(ready)),
             labelled("To drain", drained.empty() ? Markup() : to_copy(fold_host_names(drained))));
}

Markup draw_result_table(const v1::Result& result) {
  constexpr int kMostRows = 256;
  constexpr int kRowsInTheOpen = 16;
  const auto& table = result.table();
  Markup rows;
  for (int index = 0; index < std::min(table.rows_size(), kMostRows); ++index) {
    Markup cells;
    for (int column = 0; column < std::min(table.columns_size(), table.rows(index).cells_size()); ++column) {
      const std::string& cell = table.rows(index).cells(column);
      cells += table.columns(column).ends_with(" line") ? tag("td", to_copy(cell)) : tag("td", cell);
    }
    rows += tag("tr", cells);
  }
  return tag_with("details", {{"open", table.rows_size() <= kRowsInTheOpen ? "open" : ""}},
                  tag("summary", tag("b", result.check()), tag("span.hint", many(table.rows_size(), "row"))),
                  data_table(result.check(), {table.columns().begin(), table.columns().end()}, rows),
                  left_out(table.rows_size(), kMostRows, "row"));
}

}  // namespace

Markup draw_verdict(const v1::Record& record) {
  const auto& inputs = record.inputs();
  const Mark mark = mark_of(record.verdict());
  const auto nodes = [&](v1::Verdict verdict) {
    return std::ranges::count(record.nodes(), verdict, &v1::Node::verdict);
  };
  const auto warnings = std::ranges::count(record.findings(), v1::WARN, &v1::Finding::severity);
  const Markup tallies =
      tag("ul.tallies", draw_tally(Mark::kPass, nodes(v1::READY), "ready"),
          draw_tally(Mark::kFail, nodes(v1::NOT_READY), "not ready"),
          draw_tally(Mark::kError, nodes(v1::INCONCLUSIVE), "inconclusive"),
          draw_tally(Mark::kWarn, warnings, warnings == 1 ? "warning" : "warnings"),
          inputs.untested().empty() ? Markup() : draw_tally(Mark::kSkipped, inputs.untested_size(), "untested"));
  const std::string word = mark == Mark::kPass ? "Ready" : mark == Mark::kFail ? "Not ready" : "Inconclusive";
  const std::string about =
      fmt::format("{} · {} level · {}", readable_time(inputs.started()), lower(v1::Level_Name(inputs.level())),
                  readable_span(record.evidence().seconds()));
  return tag("header." + look_of(mark).style,
             tag("div", tag("p.about", tag("b", "Muster"), tag("span", about)),
                 tag("div.verdict", sign_of(mark), tag("div", tag("h1", word), tag("p", record.summary()))), tallies));
}

Markup draw_findings(const v1::Record& record) {
  constexpr int kMostNotes = 50;
  const auto folds = fold_findings(record);
  Markup all = folds.empty() ? tag("p.calm", "No check found anything amiss.") : Markup();
  for (size_t index = 0; index < std::min(folds.size(), kMostFindingCards); ++index)
    all += draw_card(folds[index], index + 1);
  Markup notes;
  for (int index = 0; index < std::min(record.notes_size(), kMostNotes); ++index)
    notes += tag("li", record.notes(index));
  return markup_of(all, draw_unshown_findings(folds), draw_host_lists(record),
                   notes.empty() ? Markup() : tag("ul.notes", notes),
                   left_out(record.notes_size(), kMostNotes, "note"));
}

Markup draw_launch(const v1::Record& record) {
  Markup tables;
  for (const auto& result : record.results()) {
    if (!result.table().rows().empty()) tables += draw_result_table(result);
  }
  return tables;
}

}  // namespace muster
