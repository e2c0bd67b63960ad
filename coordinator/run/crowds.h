#pragma once

#include <functional>
#include <string>
#include <vector>

#include "muster/v1/record.pb.h"

namespace muster {

// Agents that share a machine share its processors, and a thousand at work at once would miss their heartbeats. So a
// round runs in turns, in each of which a machine has 64 agents at work. A group stays together, whatever its size.
std::vector<std::vector<v1::Trial*>> turns_of(
    const std::vector<v1::Trial*>& trials, const std::function<std::string(const std::string& node)>& machine_of_node);

}  // namespace muster
