// The node-by-check grid, and the nodes that were left out.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "common/text.h"
#include "coordinator/inputs/host_list.h"
#include "coordinator/report/finding_folds.h"
#include "coordinator/report/formats/record_facts.h"
#include "coordinator/report/html/node_map.h"
#include "coordinator/report/html/pieces.h"
#include "coordinator/report/html/sections.h"
#include "coordinator/report/skipped_checks.h"

namespace muster {
namespace {

// Up to this many nodes have a row each. Of more, those with equal rows share one.
constexpr int kMostOwnRows = 32;
constexpr size_t kMostKindsOfRow = 100;

struct GridRow {
  std::vector<int> nodes;
  Mark verdict = Mark::kNone;
  std::vector<Mark> marks;
  // Its nodes differ, and each mark is the gravest of theirs.
  bool mixed = false;
};

GridRow row_of_node(const v1::Record& record, const std::vector<GridColumn>& grid, int node) {
  GridRow row{.nodes = {node}, .verdict = mark_of(record.nodes(node).verdict())};
  for (const auto& column : grid) row.marks.push_back(column.cells[node].mark);
  return row;
}

void merge_rows(const GridRow& from, GridRow& into) {
  into.nodes.insert(into.nodes.end(), from.nodes.begin(), from.nodes.end());
  into.mixed = into.mixed || from.marks != into.marks;
  for (size_t column = 0; column < from.marks.size(); ++column)
    into.marks[column] = std::max(into.marks[column], from.marks[column]);
}

std::vector<GridRow> grid_rows(const v1::Record& record, const std::vector<GridColumn>& grid) {
  std::vector<GridRow> rows;
  std::map<std::pair<Mark, std::vector<Mark>>, size_t> places;
  for (int node = 0; node < record.nodes_size(); ++node) {
    GridRow row = row_of_node(record, grid, node);
    std::pair key(row.verdict, row.marks);
    if (places.size() >= kMostKindsOfRow && !places.contains(key)) key.second.clear();
    const auto [place, is_new] = places.try_emplace(key, rows.size());
    if (is_new || record.nodes_size() <= kMostOwnRows) {
      rows.push_back(std::move(row));
    } else {
      merge_rows(row, rows[place->second]);
    }
  }
  const auto gravity_of = [](const GridRow& row) {
    return std::pair(row.verdict, row.marks.empty() ? Mark::kNone : std::ranges::max(row.marks));
  };
  if (record.nodes_size() > kMostOwnRows) std::ranges::stable_sort(rows, std::greater(), gravity_of);
  return rows;
}

using CardNumbers = std::unordered_map<const v1::Finding*, size_t>;

CardNumbers card_numbers(const v1::Record& record) {
  const auto folds = fold_findings(record);
  CardNumbers numbers;
  for (size_t index = 0; index < std::min(folds.size(), kMostFindingCards); ++index) {
    for (const auto* finding : folds[index].findings) numbers[finding] = index + 1;
  }
  return numbers;
}

Markup draw_cell(Mark mark, const GridColumn& column, const GridCell& cell, const CardNumbers& cards) {
  const Look& look = look_of(mark);
  const auto card = cell.findings.empty() ? cards.end() : cards.find(cell.findings[0]);
  std::string title = column.check + ": " + look.word;
  if (card == cards.end() || mark != cell.mark) {
    const bool has_reason = (mark == Mark::kSkipped || mark == Mark::kError) && cell.results.size() == 1;
    if (has_reason) title += "; " + cut_to(cell.results[0]->note(), 120);
    return tag_with("td." + look.style, {{"title", title}}, look.sign);
  }
  return tag(
      "td." + look.style,
      tag_with("a", {{"href", fmt::format("#finding-{}", card->second)}, {"title", title}, {"aria-label", title}},
               look.sign));
}

Markup draw_row(const v1::Record& record, const std::vector<GridColumn>& grid, const GridRow& row,
                const CardNumbers& cards) {
  constexpr size_t kLongestLabel = 48;
  std::vector<std::string> names;
  for (const int node : row.nodes) names.push_back(record.nodes(node).name());
  const std::string count = many(names.size(), "node") + (row.mixed ? " that differ; the worst of each" : "");
  Markup cells = tag_with("th", {{"scope", "row"}, {"title", v1::Verdict_Name(record.nodes(row.nodes[0]).verdict())}},
                          sign_of(row.verdict), tag("span.hosts", cut_to(fold_host_names(names), kLongestLabel)),
                          names.size() > 1 ? tag("small", count) : Markup());
  for (size_t column = 0; column < grid.size(); ++column)
    cells += draw_cell(row.marks[column], grid[column], grid[column].cells[row.nodes[0]], cards);
  return tag_with("tr", {{"data-nodes", join(names, " ")}}, cells);
}

Markup draw_grid(const v1::Record& record) {
  auto grid = check_grid(record);
  std::erase_if(grid, [](const GridColumn& column) {
    return std::ranges::all_of(column.cells, [](const GridCell& cell) { return cell.mark <= Mark::kSkipped; });
  });
  Markup head = tag_with("th", {{"scope", "col"}}, "Node");
  for (const auto& column : grid) head += tag_with("th.check", {{"scope", "col"}}, tag("span", column.check));
  const CardNumbers cards = card_numbers(record);
  Markup rows;
  std::set<Mark> used;
  for (const auto& row : grid_rows(record, grid)) {
    rows += draw_row(record, grid, row, cards);
    used.insert(row.marks.begin(), row.marks.end());
  }
  used.erase(Mark::kNone);
  Markup legend;
  for (const Mark mark : used) legend += tag("li", sign_of(mark), look_of(mark).word);
  return markup_of(
      scroller("Each check on each node", tag("table.grid", tag("thead", tag("tr", head)), tag("tbody", rows))),
      tag("ul.legend", legend));
}

Markup draw_untested(const v1::Inputs& inputs) {
  constexpr size_t kMostRows = 50;
  if (inputs.untested().empty()) return {};
  // Longest ago first, and "never" before all.
  std::map<std::pair<std::string, std::string>, std::vector<std::string>> groups;
  for (const auto& each : inputs.untested()) groups[{each.last_checked(), each.reason()}].push_back(each.node());
  const auto now = moment_of(inputs.started());
  Markup rows;
  size_t shown = 0;
  size_t drawn = 0;
  for (const auto& [key, nodes] : groups) {
    if (++drawn > kMostRows) break;
    shown += nodes.size();
    const auto then = moment_of(key.first);
    rows += tag_with("tr", {{"data-nodes", join(nodes, " ")}}, tag("td.hosts", fold_host_names(nodes)),
                     tag("td", key.second), tag("td.whole", key.first.empty() ? "never" : readable_time(key.first)),
                     tag("td.number", now && then ? readable_span(std::max(*now - *then, 0.0)) : ""));
  }
  return markup_of(tag("h3", "Left untested by this run"),
                   data_table("Untested nodes", {"Nodes", "Why", "Last checked", ">Age at this run"}, rows),
                   left_out(inputs.untested_size(), shown, "more recently checked node"));
}

}  // namespace

Markup draw_nodes(const v1::Record& record) {
  Markup all;
  if (record.nodes_size() > kMostOwnRows) {
    all += draw_node_map(record);
    all += tag_with("p.search", {{"hidden", "hidden"}},
                    tag("label", "Find a node", start_tag("input", {{"type", "search"}, {"spellcheck", "false"}})),
                    tag("output.hint"));
  }
  if (!record.nodes().empty()) all += draw_grid(record);
  if (const std::string skipped = skipped_checks(record); !skipped.empty())
    all += tag("p.hint", "Skipped on every node: " + skipped);
  return markup_of(all, draw_untested(record.inputs()));
}

}  // namespace muster
