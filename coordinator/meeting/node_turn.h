// Jobs that share a node check one after the other, since two loads on its links would spoil both measurements.
#pragma once

#include <string>
#include <vector>

#include "coordinator/meeting/line.h"

namespace muster {

// Empty when another process holds the name. It has the scope of a port, and is free again when its process ends.
UniqueFd claim_name(const std::string& name);

class NodeTurn {
 public:
  // False while another check has the node. The members of one check give the same token, and share the turn.
  bool take(const std::string& token);
  // A member's part.
  void answer(const v1::Turn& asked, Line& leader);

  // The leader's: takes the turn on all nodes or on none, so that two jobs cannot hold each other up.
  bool take_with(const std::vector<Line*>& members, const Patience& patience);

 private:
  UniqueFd own_check_;
  UniqueFd node_;
};

}  // namespace muster
