// Whom a periodic run checks. It is pure.
#pragma once

#include <functional>
#include <optional>
#include <set>

#include "coordinator/serve/nodes/roster.h"
#include "coordinator/serve/nodes/scheduler.h"
#include "muster/v1/history.pb.h"

namespace muster {

inline constexpr std::string_view kLeftForLater = "it waits for a later run";

struct PeriodicPlan {
  RosterNodes nodes;
  google::protobuf::RepeatedPtrField<v1::Untested> untested;
};

// The idle nodes whose agents answer; of more than `most_nodes`, those that have waited longest. `standings` has one
// for each member, in order.
PeriodicPlan plan_periodic_run(const RosterNodes& members, const v1::Standings& standings, const Occupancy& occupancy,
                               const std::function<bool(const std::string&)>& is_claimed, size_t most_nodes);

struct Recheck {
  RosterNodes nodes;
  v1::Level level = v1::QUICK;
  std::vector<std::string> checks;
};

// A drained node returns only when what it failed has passed at the same level. This is the run for what `regular`
// does not cover, with a few healthy nodes as partners. Empty when there is no such failure.
std::optional<Recheck> plan_recheck(const RosterNodes& idle, const v1::Standings& standings, const Occupancy& occupancy,
                                    const v1::Inputs& regular);

// Makes a judged record of fingerprints one of these nodes alone.
void keep_only_nodes(const std::set<std::string>& changed, v1::Record& record);

// Judges the record of a run that gave way, and keeps of the judgement only wrong values, which no job's load can have
// caused. False when there are none.
bool keep_only_wrong_values(v1::Record& record);

}  // namespace muster
