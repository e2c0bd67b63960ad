#pragma once

#include <string>
#include <vector>

#include "common/unique_fd.h"

namespace muster {

// A listening socket for each address that HOST:PORT means. 0.0.0.0 and [::] both mean every address of both families.
// Throws InputError.
std::vector<UniqueFd> open_listeners(const std::string& listen);

}  // namespace muster
