// A command is one file that ends with its registration:
//
//   const CommandRegistration kHostsCommand({.name = "hosts", ...});
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "coordinator/cli/settings.h"

namespace muster {

inline constexpr int kBadCallExit = 2;
inline constexpr int kInconclusiveExit = 3;
inline constexpr const char* kLaunchSetting = "LAUNCH";

struct Flag {
  std::string name;   // without the dashes
  std::string value;  // what help calls its value; empty for a switch
  std::string help;
  std::string letter;  // a short form, if it has one
};

using Flags = std::vector<Flag>;

inline Flags operator+(Flags first, const Flags& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// What only the program's main can supply, since the coordinator does not link the agent.
struct Services {
  // Starts an agent in this process. It serves until the pointer is dropped.
  std::function<std::shared_ptr<void>(const std::string& listen, const std::string& name)> start_agent;
};

struct Command {
  std::string name;
  std::string purpose;
  Flags flags;
  // The names of its required arguments, with spaces between. Settings has the values under those names.
  std::string argument;
  // It takes `-- LAUNCH...`. Settings has the words under kLaunchSetting.
  bool takes_launch = false;
  // Replaces Muster's own codes for a wrong call and for its own failure.
  std::optional<int> failure_exit;
  // The same, for a command whose codes depend on who calls it.
  int (*failure_exit_of)(const std::vector<std::string>& arguments) = nullptr;
  // Returns the exit code, or throws InputError.
  int (*run)(const Settings& settings, const Services& services) = nullptr;
};

struct CommandRegistration {
  explicit CommandRegistration(Command command);
};

// By name.
const std::vector<Command>& all_commands();

// The whole program. Returns its exit code.
int run_command_line(const std::vector<std::string>& arguments, const Services& services);

}  // namespace muster
