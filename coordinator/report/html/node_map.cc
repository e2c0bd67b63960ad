#include "coordinator/report/html/node_map.h"

#include <fmt/core.h>

#include "coordinator/report/html/pieces.h"

namespace muster {

Markup draw_node_map(const v1::Record& record) {
  constexpr int kPitch = 10;
  const int count = record.nodes_size();
  const int across = count > 8192 ? 256 : count > 1024 ? 128 : 64;
  // Ready nodes are the dashes of a line, which costs a few bytes for each run of them.
  std::string ready;
  Markup others;
  for (int index = 0; index < count; ++index) {
    const auto& node = record.nodes(index);
    const int x = index % across * kPitch + 1;
    const int y = index / across * kPitch + 1;
    if (node.verdict() == v1::NOT_READY) {
      others += tag_with("path.fail", {{"d", fmt::format("M{} {}l8 8m0-8l-8 8", x, y)}}, tag("title", node.name()));
    } else if (node.verdict() != v1::READY) {
      others += tag_with("path.error", {{"d", fmt::format("M{} {}h6v6h-6z", x + 1, y + 1)}}, tag("title", node.name()));
    } else {
      const int first = index;
      while ((index + 1) % across != 0 && index + 1 < count && record.nodes(index + 1).verdict() == v1::READY) ++index;
      ready += fmt::format("M{} {}h{}", x, y + 4, (index - first) * kPitch + 8);
    }
  }
  const std::string box = fmt::format("0 0 {} {}", across * kPitch, (count + across - 1) / across * kPitch);
  return tag("figure.node-map",
             tag_with("svg", {{"viewBox", box}, {"role", "img"}, {"aria-label", "Each node's verdict"}},
                      tag_with("path.pass", {{"d", ready}}), others),
             tag("figcaption.hint", fmt::format("{} in the order given, {} a row. A filled square is ready, a cross is "
                                                "not, and an empty square is inconclusive.",
                                                many(count, "node"), across)));
}

}  // namespace muster
