#pragma once

#include <string>
#include <vector>

#include "coordinator/cli/command.h"

namespace muster {

// muster(1), in roff.
std::string man_page(const std::vector<Command>& commands);

}  // namespace muster
