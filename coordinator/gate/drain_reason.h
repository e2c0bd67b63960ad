// A drained node's reason is all that Muster keeps of the drain, so it outlives the coordinator and its history:
//
//   muster: eth0 carries 50% less than its peers [net.slow_link; net.bandwidth at quick; 5c1e09]
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "coordinator/gate/faults.h"

namespace muster {

inline constexpr std::string_view kReasonStart = "muster: ";

struct DrainReason {
  // Of the gravest fault.
  std::string finding_id;
  // Each that failed, with the highest level at which it did.
  std::map<std::string, v1::Level> checks;
};

// `faults` is not empty, and has the gravest first.
std::string write_drain_reason(const std::string& node, const NodeFaults& faults);

// Empty unless Muster wrote exactly this, for this node. An operator who edits a reason thereby takes the node over.
std::optional<DrainReason> read_drain_reason(const std::string& node, const std::string& text);

}  // namespace muster
