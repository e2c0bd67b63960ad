// Scripts that complete commands, flags and their values at a shell's prompt.
#pragma once

#include <string>
#include <vector>

#include "coordinator/cli/command.h"

namespace muster {

std::string bash_completion(const std::vector<Command>& commands);
std::string zsh_completion(const std::vector<Command>& commands);

}  // namespace muster
