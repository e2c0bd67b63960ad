#pragma once

#include "coordinator/report/formats/markup.h"
#include "muster/v1/record.pb.h"

namespace muster {

// A square for each node, in the order given, so that a rack of faults shows as a streak.
Markup draw_node_map(const v1::Record& record);

}  // namespace muster
