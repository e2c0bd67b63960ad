// The leader's wait for its members.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "coordinator/meeting/door.h"
#include "coordinator/meeting/leader_note.h"
#include "coordinator/meeting/node_turn.h"

namespace muster {

// Takes a line for the user.
using Say = std::function<void(const std::string&)>;

struct Member {
  Arrival arrival;
  v1::Join join;
};

struct Gathering {
  // In the order of their ranks, or else of their names. The leader is not among them.
  std::vector<Member> members;
  std::vector<std::string> missing;
  // What is known of why they are missing.
  std::string evidence;
  NodeTurn turn;
  // When the one that has waited longest would give up.
  Clock::time_point patience_ends = Clock::time_point::max();
};

// Waits until all have come, or until the patience of the one that has waited longest is over, and then for its turn.
// The ports are free again when it returns. Throws std::runtime_error when it cannot listen.
// An elected leader gives its `note`. Once that is replaced, it hangs up on its members and returns nothing.
std::optional<Gathering> gather(const MeetingPlan& plan, const Invitation& invitation, const v1::Join& own,
                                const LeaderNote* note, const Patience& patience, const Say& say);

}  // namespace muster
