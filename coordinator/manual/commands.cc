// The manual page and completion are drawn from the table of commands, so they cannot drift from it.
#include <fmt/core.h>

#include "coordinator/manual/completion.h"
#include "coordinator/manual/man_page.h"

namespace muster {
namespace {

constexpr const char* kShellArgument = "bash|zsh";

int print_man_page(const Settings& /*settings*/, const Services& /*services*/) {
  fmt::print("{}", man_page(all_commands()));
  return 0;
}

int print_completion(const Settings& settings, const Services& /*services*/) {
  const bool is_bash = settings.choice(kShellArgument, {"bash", "zsh"}) == "bash";
  fmt::print("{}", is_bash ? bash_completion(all_commands()) : zsh_completion(all_commands()));
  return 0;
}

const CommandRegistration kManualCommand({.name = "manual",
                                          .purpose = "Print the manual page, for `man -l -`",
                                          .run = print_man_page});

const CommandRegistration kCompletionCommand({.name = "completion",
                                              .purpose = "Print a script that completes commands and flags in a shell",
                                              .argument = kShellArgument,
                                              .run = print_completion});

}  // namespace
}  // namespace muster
