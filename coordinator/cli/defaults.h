#pragma once

#include "coordinator/cli/command.h"

namespace muster {

// What /etc/muster/muster.yaml (or the file that MUSTER_CONFIG names) and the MUSTER_* variables say of a
// command's flags. `file`, where it is not empty, is the one to read. Throws InputError for a key that no command
// knows.
Settings default_settings(const Command& command, const std::string& file = "");

}  // namespace muster
