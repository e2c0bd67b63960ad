#pragma once

#include <string>

#include "muster/v1/record.pb.h"

namespace muster {

// The ready nodes as the user named them, for --hosts. Record::ready_hosts has the report's names, which for a node
// that was given by its address is the agent's own, and need not resolve.
std::string ready_hosts_as_given(const v1::Record& record);

}  // namespace muster
