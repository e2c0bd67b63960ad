#include "coordinator/cli/command.h"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>

#include "common/errors.h"
#include "common/install.h"
#include "common/text.h"
#include "coordinator/cli/defaults.h"

namespace muster {
namespace {

std::vector<Command>& command_registry() {
  static std::vector<Command> commands;
  return commands;
}

void declare(const Command& command, const std::vector<std::string>& arguments, CLI::App& program) {
  auto& app = *program.add_subcommand(command.name, command.purpose);
  // Declaring every command's flags would be a third of the program's start, which each job's gate waits for.
  if (std::ranges::find(arguments, command.name) == arguments.end()) return;
  app.allow_extras();  // so that refuse_extras can suggest the right word
  for (const auto& flag : command.flags) {
    const std::string names = (flag.letter.empty() ? "" : "-" + flag.letter + ",") + "--" + flag.name;
    if (flag.value.empty()) {
      app.add_flag(names)->description(flag.help);
    } else {
      app.add_option(names)
          ->description(flag.help)
          ->type_name(flag.value)
          ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
    }
  }
  for (const auto& argument : split(command.argument)) app.add_option(argument)->required();
  if (command.takes_launch)
    app.footer("After the options: -- python -m paddle.distributed.launch ... (the job's line)");
}

// Removes `--` and all after it, which CLI11 would read as Muster's own.
std::optional<std::vector<std::string>> take_launch_words(std::vector<std::string>& arguments) {
  const auto dashes = std::ranges::find(arguments, "--");
  const auto takes_them = [&](const Command& command) { return command.takes_launch && command.name == arguments[0]; };
  if (dashes == arguments.end() || std::ranges::none_of(all_commands(), takes_them)) return std::nullopt;
  std::vector<std::string> words(dashes + 1, arguments.end());
  if (words.empty()) throw InputError("no launch line follows --");
  arguments.erase(dashes, arguments.end());
  return words;
}

void refuse_extras(const Command& command, const std::vector<std::string>& extras) {
  if (extras.empty()) return;
  const std::string word = extras[0].substr(0, extras[0].find('='));
  if (word == "--gpus") {
    throw InputError(
        "--gpus is ambiguous, since Paddle means a list by it: use --expect-gpus N for a count, or --devices LIST for "
        "which ones");
  }
  if (command.takes_launch && (word.find("python") != std::string::npos || word.ends_with("fleetrun")))
    throw InputError(fmt::format("put -- before the launch line: muster {} -- {} ...", command.name, printable(word)));
  std::vector<std::string> known;
  for (const auto& flag : command.flags) known.push_back("--" + flag.name);
  throw InputError(fmt::format("{} takes no {}{}; see `muster {} --help`", command.name, in_quotes(extras[0]),
                               word.starts_with('-') ? suggestion(word, known) : "", command.name));
}

void refuse_unknown_command(const std::string& word) {
  std::vector<std::string> known;
  for (const auto& command : all_commands()) known.push_back(command.name);
  if (word.starts_with('-') || std::find(known.begin(), known.end(), word) != known.end()) return;
  throw InputError(
      fmt::format("there is no command {}{}; see `muster --help`", in_quotes(word), suggestion(word, known)));
}

Settings settings_of(const Command& command, const CLI::App& app) {
  const CLI::Option* config = app.get_option_no_throw("--config");
  Settings settings = default_settings(command, config == nullptr || config->empty() ? "" : config->results().back());
  for (const auto& flag : command.flags) {
    const auto& values = app.get_option("--" + flag.name)->results();
    if (!values.empty()) settings.set(flag.name, values, Settings::Source::kFlag, "--" + flag.name);
  }
  for (const auto& argument : split(command.argument))
    settings.set(argument, app.get_option(argument)->results(), Settings::Source::kFlag, argument);
  return settings;
}

int dispatch(std::vector<std::string> arguments, const Services& services) {
  CLI::App program("Muster says whether a training job will start and run at full speed on these nodes.", "muster");
  program.set_version_flag("--version", fmt::format("muster {}", muster_version()));
  program.require_subcommand(0, 1);
  for (const auto& command : all_commands()) declare(command, arguments, program);
  if (!arguments.empty() && arguments[0] == "help")
    arguments =
        arguments.size() > 1 ? std::vector<std::string>{arguments[1], "--help"} : std::vector<std::string>{"--help"};
  if (!arguments.empty()) refuse_unknown_command(arguments[0]);
  const auto launch = take_launch_words(arguments);
  try {
    std::reverse(arguments.begin(), arguments.end());  // as CLI11 takes them
    program.parse(arguments);
  } catch (const CLI::Success& request) {
    return program.exit(request);
  } catch (const CLI::ParseError& error) {
    throw InputError(printable(error.what()));
  }
  for (const auto& command : all_commands()) {
    const CLI::App& app = *program.get_subcommand(command.name);
    if (app.count() == 0) continue;
    refuse_extras(command, program.remaining(true));
    Settings settings = settings_of(command, app);
    if (launch) settings.set(kLaunchSetting, *launch, Settings::Source::kFlag, "the launch line");
    return command.run(settings, services);
  }
  fmt::print(stderr, "{}", program.help());
  return kBadCallExit;
}

}  // namespace

CommandRegistration::CommandRegistration(Command command) {
  auto& commands = command_registry();
  const auto later =
      std::find_if(commands.begin(), commands.end(), [&](const Command& other) { return other.name > command.name; });
  commands.insert(later, std::move(command));
}

const std::vector<Command>& all_commands() { return command_registry(); }

int run_command_line(const std::vector<std::string>& arguments, const Services& services) {
  std::optional<int> failure_exit;
  for (const auto& command : all_commands()) {
    if (arguments.empty() || command.name != arguments[0]) continue;
    failure_exit = command.failure_exit_of != nullptr ? command.failure_exit_of(arguments) : command.failure_exit;
  }
  try {
    return dispatch(arguments, services);
  } catch (const InputError& error) {
    std::fprintf(stderr, "muster: %s\n", error.what());
    return failure_exit.value_or(kBadCallExit);
  } catch (const std::exception& error) {
    // Muster's own failure says nothing of the nodes.
    std::fprintf(stderr, "muster: %s\n", error.what());
    return failure_exit.value_or(kInconclusiveExit);
  }
}

}  // namespace muster
