// What the fingerprints and the job's settings alone say against a rail.
#pragma once

#include <vector>

#include "coordinator/checks/assessment.h"
#include "coordinator/checks/net/rails.h"

namespace muster {

// Links that are down, and addresses that two nodes claim.
void find_rail_faults(const Rail& rail, ResultDraft& result);

// Names that select nothing, and nodes that lack a rail or share none. Adds no result when all is well.
void assess_rail_settings(const RunView& run, const std::vector<Rail>& rails, Assessment& out);

}  // namespace muster
