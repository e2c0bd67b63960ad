#pragma once

#include "muster/v1/history_file.pb.h"

namespace muster {

// What the kept verdicts say of a node at the time `now`. Not measured, or not lately, is never READY.
v1::NodeStanding standing_of(const v1::KeptNode& kept, const v1::StandingQuery::Node& asked,
                             const v1::StandingQuery& query, int64_t now);

}  // namespace muster
