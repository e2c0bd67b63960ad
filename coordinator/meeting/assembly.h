// One member's way into its job's meeting, as the leader or under it.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "coordinator/meeting/leader_search.h"

namespace muster {

struct Assembly {
  // Set when this member leads. Otherwise `found` has the line to the leader, or why there is none.
  std::optional<Gathering> gathering;
  LeaderSearch found;
};

struct AssemblyTerms {
  const MeetingPlan& plan;
  const std::string& secret;
  const v1::Join& own;
  std::filesystem::path notes;
  // The secret is the one in that folder, so the peers have the folder too.
  bool shares_notes = false;
};

// A line may name a master that is none of its nodes, or each of them. So those that wait also look for each other
// through the shared notes, and once the whole count is there, no other leader is to come.
Assembly assemble(const AssemblyTerms& terms, const Patience& patience, const Say& say);

}  // namespace muster
