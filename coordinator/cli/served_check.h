// `muster check --server`: the server runs the check, and keeps it.
#pragma once

#include "coordinator/cli/command.h"

namespace muster {

// A server that is only a default yields to a flag that asks for agents of the command's own.
bool wants_server(const Settings& settings);

int check_on_server(const Settings& settings);

}  // namespace muster
