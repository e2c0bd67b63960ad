// A member's search for its leader, which may turn out to be itself.
#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "coordinator/meeting/door.h"
#include "coordinator/meeting/gathering.h"
#include "coordinator/meeting/leader_note.h"

namespace muster {

struct LeaderSearch {
  // One of `lead`, `line` and `why_not_found` is set.
  // This member leads, for as long as it holds this. A second launcher on the leader's node becomes a member.
  UniqueFd lead;
  std::unique_ptr<LeaderNote> note;
  // The leader has sent `begin`.
  std::unique_ptr<Line> line;
  std::string why_not_found;

  v1::Begin begin;
  NodeTurn turn;
};

// A leader that goes away before the check begins is looked for again, since its line may be typed anew.
LeaderSearch find_leader(const MeetingPlan& plan, const Invitation& invitation, v1::Join own,
                         const std::filesystem::path& notes, const Patience& patience, const Say& say);

}  // namespace muster
