// Programs before the launcher that keep Muster from seeing what the launcher would see.
#pragma once

#include <string>

#include "coordinator/inputs/launch_words.h"

namespace muster {

// Each is the wrapper's name, or empty.
struct LaunchWrappers {
  // It starts the launcher on other nodes.
  std::string spreads;
  // The launcher gets a host name, network and variables of its own.
  std::string hides_node;
  std::string hides_files;
  // It chooses the interpreter.
  std::string hides_python;
};

// From the words before the launcher's arguments.
LaunchWrappers wrappers_in(const Words& command);

// The job's folder after any `env -C DIR`. Empty when it is not known.
std::string folder_after_wrappers(const Words& command, const std::string& folder);

}  // namespace muster
