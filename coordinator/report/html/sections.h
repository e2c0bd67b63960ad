// The parts of the page. Each is bounded in size however many nodes there are, and empty when it has nothing to show.
#pragma once

#include "coordinator/report/formats/markup.h"
#include "muster/v1/record.pb.h"

namespace muster {

// The first so many folds of findings get a card each, with the id "finding-1", "finding-2", ...
inline constexpr size_t kMostFindingCards = 40;

Markup draw_verdict(const v1::Record& record);
Markup draw_findings(const v1::Record& record);
Markup draw_launch(const v1::Record& record);
Markup draw_nodes(const v1::Record& record);
Markup draw_pairs(const v1::Record& record);
Markup draw_spreads(const v1::Record& record);
Markup draw_curves(const v1::Record& record);
Markup draw_drift(const v1::Record& record);
Markup draw_trends(const v1::Record& record);

}  // namespace muster
