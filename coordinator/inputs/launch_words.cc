#include "coordinator/inputs/launch_words.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "common/errors.h"
#include "common/listed_variables.h"
#include "common/text.h"
#include "coordinator/inputs/launch_flags.h"

namespace muster {
namespace {

constexpr size_t kMostLaunchWords = 4096;

// Those that are not the twin of a flag.
constexpr auto kLauncherVariables = std::to_array<std::string_view>(
    {"DISTRIBUTED_TRAINER_ENDPOINTS", "FLAGS_FIXED_PORT", "MASTER_ADDR", "MASTER_PORT", "PADDLE_DISTRI_BACKEND",
     "PADDLE_LAUNCH_WITH_ARGS", "PADDLE_TRAINER_ENDPOINTS", "PADDLE_TRAINER_ID", "PORT_RANGE"});

std::string_view program_name(std::string_view word) { return word.substr(word.rfind('/') + 1); }

// Python takes `-m NAME`, `-mNAME` and `-um NAME`. Returns the module, and moves `at` to its word.
std::string_view module_named_at(const Words& words, size_t& at) {
  const std::string_view word = words[at];
  const size_t letter = word.find_first_not_of("bBdEiIOPqsSuv", 1);
  if (!word.starts_with('-') || letter == std::string_view::npos || word[letter] != 'm') return {};
  if (letter + 1 < word.size()) return word.substr(letter + 1);
  return at + 1 < words.size() ? std::string_view(words[++at]) : std::string_view();
}

std::string interpreter_before(const Words& words, size_t option) {
  for (size_t at = option; at-- > 0;) {
    const bool is_value = at > 0 && (words[at - 1] == "-W" || words[at - 1] == "-X");
    if (!words[at].starts_with('-') && !is_value) return words[at];
  }
  return "";
}

bool needs_a_shell(char letter, char quote) {
  const std::string_view special = quote == 0 ? "$`;&|<>(){}" : quote == '"' ? "$`" : "";
  return special.find(letter) != std::string_view::npos;
}

// Empty when the line needs more of a shell than quotes.
std::optional<Words> split_as_shell(std::string_view line) {
  Words words;
  bool in_word = false;
  char quote = 0;
  const auto word = [&]() -> std::string& {
    return std::exchange(in_word, true) ? words.back() : words.emplace_back();
  };
  for (size_t at = 0; at < line.size(); ++at) {
    const char letter = line[at];
    if (needs_a_shell(letter, quote)) return std::nullopt;
    if (letter == '\\' && quote != '\'' && at + 1 < line.size()) {
      if (line.substr(++at).starts_with("\r\n")) ++at;
      if (line[at] != '\n') word() += line[at];
    } else if (quote != 0 ? letter == quote : letter == '\'' || letter == '"') {
      word();
      quote = quote == 0 ? letter : '\0';
    } else if (quote == 0 && kWhitespace.find(letter) != std::string_view::npos) {
      in_word = false;
    } else {
      word() += letter;
    }
  }
  return quote == 0 ? std::optional(words) : std::nullopt;
}

Words launcher_words(const Words& typed) {
  if (find_launcher(typed)) return typed;
  for (auto word = typed.begin(); word != typed.end(); ++word) {
    if (!find_launcher(split(*word))) continue;
    const auto inner = split_as_shell(*word);
    if (!inner || !find_launcher(*inner))
      throw InputError("only a shell could tell what the quoted launch line means: give it as words, without quotes");
    Words words(typed.begin(), std::find_if(typed.begin(), word, [](const std::string& each) {
                  return program_name(each) == "sh" || program_name(each) == "bash";
                }));
    words.insert(words.end(), inner->begin(), inner->end());
    return words;
  }
  throw InputError(fmt::format("{} is not a launch line such as `python -m paddle.distributed.launch ... train.py`",
                               in_quotes(join(typed, " "))));
}

std::string recorded_assignment(const std::string& word) {
  const std::string_view name = assigned_name(word);
  if (name.empty()) return printable(word);
  const std::string value = word.substr(name.size() + 1);
  return fmt::format("{}={}", name, is_launch_variable(name) ? recorded_value(name, value) : std::string(kHiddenValue));
}

// A piece that assigns nothing belongs to the value before it. So may any unknown name after a secret.
std::string recorded_assignments(std::string_view list) {
  Words entries;
  for (size_t start = 0, end = 0; start <= list.size(); start = end + 1) {
    end = std::min(list.find(',', start), list.size());
    const std::string piece(list.substr(start, end - start));
    const bool follows_secret = !entries.empty() && !assigned_name(entries.back()).empty() &&
                                !is_launch_variable(assigned_name(entries.back()));
    const std::string_view name = assigned_name(piece);
    if (entries.empty() || (!name.empty() && (!follows_secret || is_launch_variable(name)))) {
      entries.push_back(piece);
    } else {
      entries.back() += "," + piece;
    }
  }
  std::ranges::transform(entries, entries.begin(), recorded_assignment);
  return join(entries, ",");
}

// srun, mpirun and the container runtimes take variables as the values of these flags.
std::string recorded_word(const std::string& word, std::string_view previous) {
  if (previous == "--export" || previous == "--env") return recorded_assignments(word);
  for (const std::string flag : {"--export=", "--env=", "-e", "-x"}) {
    if (word.starts_with(flag)) return flag + recorded_assignments(word.substr(flag.size()));
  }
  return recorded_assignment(word);
}

}  // namespace

bool is_launch_variable(std::string_view name) {
  return is_listed_job_variable(name) || std::ranges::find(kLauncherVariables, name) != kLauncherVariables.end() ||
         (!name.empty() && std::ranges::find(kLauncherFlags, name, &LauncherFlag::variable) != kLauncherFlags.end());
}

std::string_view assigned_name(std::string_view word) {
  const auto name = word.substr(0, word.find('='));
  const auto is_plain = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
  return name.size() < word.size() && std::ranges::all_of(name, is_plain) ? name : std::string_view();
}

std::optional<LauncherCall> find_launcher(const Words& words) {
  for (size_t at = 0; at < words.size(); ++at) {
    if (program_name(words[at]) == "fleetrun" && assigned_name(words[at]).empty()) return LauncherCall{at + 1};
    size_t last = at;
    const std::string_view module = module_named_at(words, last);
    const bool legacy = module == "paddle.distributed.fleet.launch";
    if (legacy || module == "paddle.distributed.launch")
      return LauncherCall{last + 1, interpreter_before(words, at), legacy};
  }
  return std::nullopt;
}

v1::Launch make_launch(const Words& words, const Environment& environment, const std::string& workdir) {
  const Words line = launcher_words(words);
  if (line.size() > kMostLaunchWords)
    throw InputError(fmt::format("the launch line has over {} words", kMostLaunchWords));
  const size_t arguments = find_launcher(line).value_or(LauncherCall()).arguments;
  v1::Launch launch;
  for (size_t at = 0; at < line.size(); ++at)
    launch.add_words(at < arguments ? recorded_word(line[at], at > 0 ? line[at - 1] : "") : printable(line[at]));
  for (const auto& [name, value] : environment) {
    if (!is_launch_variable(name)) continue;
    auto& variable = *launch.add_env();
    variable.set_name(name);
    variable.set_value(recorded_value(name, value));
  }
  launch.set_workdir(printable(workdir));
  return launch;
}

Environment environment_of(const v1::Launch& launch) {
  Environment variables;
  for (const auto& variable : launch.env()) variables[variable.name()] = variable.value();
  const Words words(launch.words().begin(), launch.words().end());
  const size_t end = find_launcher(words).value_or(LauncherCall()).arguments;
  bool env_options = false;
  for (size_t at = 0; at < end; ++at) {
    const std::string& word = words[at];
    const std::string name(assigned_name(word));
    if (!env_options || !word.starts_with('-')) {
      if (is_launch_variable(name)) variables[name] = word.substr(name.size() + 1);
      env_options = program_name(word) == "env";
    } else if (word == "-i" || word == "-" || word == "--ignore-environment") {
      variables.clear();
    } else if (word == "-u" || word == "--unset") {
      variables.erase(words[++at]);
    } else if (word.starts_with("-u") || word.starts_with("--unset=")) {
      variables.erase(word.substr(word.starts_with("-u") ? 2 : word.find('=') + 1));
    }
  }
  return variables;
}

std::string shell_line(const Words& words) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-+=:,./@%").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  Words quoted;
  for (const auto& word : words) {
    // Only the value of an assignment may be quoted.
    const size_t name = assigned_name(word).empty() ? 0 : assigned_name(word).size() + 1;
    std::string& text = quoted.emplace_back(word);
    if (!word.empty() && std::ranges::all_of(word, is_plain)) continue;
    text = word.substr(0, name) + "'";
    for (const char letter : word.substr(name)) text += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
    text += "'";
  }
  return join(quoted, " ");
}

}  // namespace muster
