#include "coordinator/report/formats/check_grid.h"

#include <algorithm>
#include <unordered_map>

namespace muster {
namespace {

// What a result says of a node that none of its check's findings blames.
Mark mark_without_blame(const v1::Result& result, const GridColumn& column, Mark gravest_blame) {
  const Mark mark = mark_of(result.status());
  if (result.nodes_size() == 1 || mark <= Mark::kPass || mark == Mark::kError) return mark;
  const bool pinned = column.shared_findings.empty() && gravest_blame >= mark;
  return pinned ? Mark::kPass : Mark::kInvolved;
}

// A rail's result lists all its nodes, though a fault between some of them leaves the rest ready.
void clear_proven_nodes(const v1::Record& record, GridColumn& column) {
  const auto passed_alone = [](const v1::Result* result) {
    return result->nodes_size() == 1 && result->status() == v1::PASS;
  };
  for (int row = 0; row < record.nodes_size(); ++row) {
    auto& cell = column.cells[row];
    if (cell.mark != Mark::kInvolved || record.nodes(row).verdict() != v1::READY) continue;
    if (std::ranges::any_of(cell.results, passed_alone)) cell.mark = Mark::kPass;
  }
}

}  // namespace

Mark mark_of(v1::Status status) {
  switch (status) {
    case v1::PASS:
      return Mark::kPass;
    case v1::SKIPPED:
      return Mark::kSkipped;
    case v1::WARN:
      return Mark::kWarn;
    case v1::FAIL:
      return Mark::kFail;
    default:
      return Mark::kError;
  }
}

std::vector<GridColumn> check_grid(const v1::Record& record) {
  std::unordered_map<std::string_view, size_t> rows;
  for (int row = 0; row < record.nodes_size(); ++row) rows.emplace(record.nodes(row).name(), row);
  std::vector<GridColumn> grid;
  std::unordered_map<std::string_view, size_t> places;
  const auto column_of = [&](const std::string& check) -> GridColumn& {
    const auto [place, is_new] = places.try_emplace(check, grid.size());
    if (is_new) grid.push_back({.check = check, .cells = std::vector<GridCell>(record.nodes_size())});
    return grid[place->second];
  };
  for (const auto& result : record.results()) column_of(result.check());

  std::unordered_map<std::string_view, Mark> gravest_blame;
  for (const auto& finding : record.findings()) {
    auto& column = column_of(finding.check());
    if (finding.nodes().empty()) column.shared_findings.push_back(&finding);
    for (const auto& node : finding.nodes()) {
      if (!rows.contains(node)) continue;
      auto& cell = column.cells[rows.at(node)];
      cell.findings.push_back(&finding);
      cell.mark = std::max(cell.mark, mark_of(finding.severity()));
      gravest_blame[finding.check()] = std::max(gravest_blame[finding.check()], cell.mark);
    }
  }
  for (const auto& result : record.results()) {
    auto& column = column_of(result.check());
    const Mark mark = mark_without_blame(result, column, gravest_blame[result.check()]);
    for (const auto& node : result.nodes()) {
      const auto row = rows.find(node);
      if (row == rows.end()) continue;
      auto& cell = column.cells[row->second];
      cell.results.push_back(&result);
      cell.mark = std::max(cell.mark, mark);
    }
  }
  for (auto& column : grid) clear_proven_nodes(record, column);
  return grid;
}

}  // namespace muster
