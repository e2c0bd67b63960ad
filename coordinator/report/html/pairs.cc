// A heat map for each rail, of the rate from each node to each other.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "common/numbers.h"
#include "common/text.h"
#include "coordinator/checks/rates.h"
#include "coordinator/report/html/pair_rates.h"
#include "coordinator/report/html/pieces.h"
#include "coordinator/report/html/sections.h"

namespace muster {
namespace {

// Of more nodes than this, each row and column stands for a run of them.
constexpr size_t kMostHeatRows = 32;
// Up to this many rows there is room for a figure in each cell.
constexpr size_t kMostRowsWithFigures = 12;
constexpr size_t kMostHeatMaps = 24;
constexpr size_t kMostSlowestPairs = 16;

struct PairRate {
  int from = 0;
  int to = 0;
  double rate = 0;
};

class HeatMap {
 public:
  HeatMap(const v1::Record& record, const PairRates& rail)
      : record_(&record), rail_(&rail), margins_(margins_for(record.inputs().policy(), rail.check)) {
    std::set<int> nodes;
    std::vector<double> sorted;
    for (const auto& [pair, rate] : rail.rates) {
      nodes.insert({pair.first, pair.second});
      slowest_first_.push_back({pair.first, pair.second, rate});
    }
    nodes_.assign(nodes.begin(), nodes.end());
    std::ranges::stable_sort(slowest_first_, {}, &PairRate::rate);
    for (const auto& pair : slowest_first_) sorted.push_back(pair.rate);
    usual_ = peer_reference(sorted, margins_.warn);
  }

  // A lone slow reading is no fault, so the findings decide which maps come first.
  bool has_finding() const {
    const auto is_of_rail = [&](const v1::Finding& finding) {
      return finding.check() == rail_->check && (finding.component() == rail_->rail || finding.component().empty());
    };
    return std::ranges::any_of(record_->findings(), is_of_rail);
  }

  Markup draw(bool open) const {
    const std::string about =
        fmt::format("{} measured; usual {} GB/s, slowest {}", many(slowest_first_.size(), "direction"), rounded(usual_),
                    rounded(slowest_first_.front().rate));
    return tag_with("details", {{"open", open ? "open" : ""}},
                    tag("summary", tag("b", rail_->rail), tag("code", rail_->check), tag("span.hint", about)),
                    tag("div.beside", tag("div", draw_cells(), draw_legend()), draw_slowest()));
  }

 private:
  double share_of(double rate) const { return usual_ > 0 ? rate / usual_ : 0; }
  const std::string& name_of(int node) const { return record_->nodes(node).name(); }
  size_t nodes_a_row() const { return (nodes_.size() + kMostHeatRows - 1) / kMostHeatRows; }
  size_t row_of(int node) const { return (std::ranges::lower_bound(nodes_, node) - nodes_.begin()) / nodes_a_row(); }

  // 0 is the usual rate, 1 half-way to a warning, 2 a warning's shortfall and 3 a failure's.
  int heat_of(double rate) const {
    const double shortfall = 1 - share_of(rate) + 1e-9;
    return shortfall >= margins_.fail ? 3 : shortfall >= margins_.warn ? 2 : shortfall >= margins_.warn / 2 ? 1 : 0;
  }

  static std::string heat_sign(int heat) { return heat == 3 ? "▼" : heat == 2 ? "▽" : heat == 1 ? "·" : ""; }

  Markup draw_heat_cell(const PairRate& pair, bool with_figure) const {
    const int heat = heat_of(pair.rate);
    const std::string title = fmt::format("{} → {}: {} GB/s", cut_to(name_of(pair.from), 40),
                                          cut_to(name_of(pair.to), 40), rounded(pair.rate));
    const std::string figure = (heat > 1 ? heat_sign(heat) : "") + rounded(pair.rate);
    return tag_with(fmt::format("td.heat{}", heat), {{"title", title}}, with_figure ? figure : heat_sign(heat));
  }

  Markup draw_cells() const {
    const size_t size = row_of(nodes_.back()) + 1;
    std::vector<const PairRate*> cells(size * size);
    for (const auto& pair : slowest_first_) {
      auto& cell = cells[row_of(pair.from) * size + row_of(pair.to)];
      if (cell == nullptr) cell = &pair;
    }
    const bool with_figures = size <= kMostRowsWithFigures;
    Markup head = tag("td.corner", "from ↓ to →");
    Markup rows;
    for (size_t row = 0; row < size; ++row) {
      const std::string name = cut_to(name_of(nodes_[row * nodes_a_row()]), 20) + (nodes_a_row() > 1 ? "…" : "");
      head += tag_with(with_figures && name.size() <= 7 ? "th" : "th.upright", {{"scope", "col"}}, tag("span", name));
      Markup line = tag_with("th", {{"scope", "row"}}, name);
      for (size_t column = 0; column < size; ++column) {
        const PairRate* pair = cells[row * size + column];
        const bool is_self = row == column && nodes_a_row() == 1;
        line += pair != nullptr ? draw_heat_cell(*pair, with_figures) : tag(is_self ? "td.self" : "td");
      }
      rows += tag("tr", line);
    }
    return scroller("Rates between nodes on " + rail_->rail, tag(with_figures ? "table.heat figures" : "table.heat",
                                                                 tag("thead", tag("tr", head)), tag("tbody", rows)));
  }

  Markup draw_legend() const {
    const auto entry = [](int heat, const std::string& text) {
      return tag("li", tag(fmt::format("span.swatch heat{}", heat), heat_sign(heat)), text);
    };
    const auto under = [](double share) { return fmt::format("{:g}% under", 100 * share); };
    return markup_of(
        tag("ul.legend", entry(0, "usual"), entry(1, under(margins_.warn / 2)), entry(2, under(margins_.warn)),
            entry(3, under(margins_.fail)), tag("li", tag("span.swatch"), "not paired")),
        nodes_a_row() == 1 ? Markup()
                           : tag("p.hint", fmt::format("Each row and column is {}, and a cell shows its slowest pair.",
                                                       many(nodes_a_row(), "node"))));
  }

  Markup draw_slowest() const {
    if (nodes_.size() <= kMostRowsWithFigures) return {};
    const size_t shown = std::min(slowest_first_.size(), kMostSlowestPairs);
    Markup rows;
    for (size_t index = 0; index < shown; ++index) {
      const auto& [from, to, rate] = slowest_first_[index];
      rows += tag("tr", tag("td.hosts", name_of(from), " → ", name_of(to)), tag("td.number", rounded(rate)),
                  tag("td.number", fmt::format("{:.0f}%", 100 * share_of(rate))));
    }
    return tag("div", data_table("The slowest pairs on " + rail_->rail, {"Slowest pairs", ">GB/s", ">Of usual"}, rows));
  }

  const v1::Record* record_;
  const PairRates* rail_;
  Margins margins_;
  std::vector<int> nodes_;
  std::vector<PairRate> slowest_first_;
  double usual_ = 0;
};

}  // namespace

Markup draw_pairs(const v1::Record& record) {
  const auto rails = pair_rates(record);
  if (rails.empty()) return {};
  std::vector<HeatMap> maps;
  maps.reserve(rails.size());
  for (const auto& rail : rails) maps.emplace_back(record, rail);
  std::ranges::stable_partition(maps, &HeatMap::has_finding);
  Markup all =
      tag("p.hint",
          "A slow node shows as a row, a column or both, and a slow switch as a block. One slow reading blames "
          "nobody: each end is tried with other partners, and the findings say what came of that.");
  for (size_t index = 0; index < std::min(maps.size(), kMostHeatMaps); ++index)
    all += maps[index].draw(index == 0 || (index < 4 && maps[index].has_finding()));
  return markup_of(all, left_out(maps.size(), kMostHeatMaps, "rail"));
}

}  // namespace muster
