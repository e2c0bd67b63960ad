#include "coordinator/cli/defaults.h"

#include <fmt/core.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <filesystem>

#include "common/errors.h"
#include "common/text.h"
#include "coordinator/inputs/yaml_file.h"

namespace muster {
namespace {

std::string flag_name_of(const YAML::Node& key) {
  std::string name = lower(key.Scalar());
  std::replace(name.begin(), name.end(), '_', '-');
  return name;
}

// At the top level a key is any command's flag. Under a command's name it is for that command alone, and wins.
class ConfigReader {
 public:
  ConfigReader(std::string file, const Command& command, Settings& settings)
      : file_(std::move(file)), command_(command), settings_(settings) {}

  void read(const YAML::Node& root) {
    if (root.IsNull()) return;
    if (!root.IsMap()) refuse(root.Mark(), "the file must be lines of `flag: value`");
    Flags every_flag;
    for (const auto& command : all_commands()) every_flag = std::move(every_flag) + command.flags;
    for (const auto& entry : root) {
      if (!entry.second.IsMap()) read_entry(entry.first, entry.second, every_flag, true);
    }
    for (const auto& section : root) {
      if (!section.second.IsMap()) continue;
      const Command& owner = command_named(section.first);
      for (const auto& entry : section.second)
        read_entry(entry.first, entry.second, owner.flags, owner.name == command_.name);
    }
  }

  [[noreturn]] void refuse(const YAML::Mark& mark, std::string_view cause) const {
    throw InputError(fmt::format("{}, line {}: {}", file_, mark.line + 1, cause));
  }

 private:
  const Command& command_named(const YAML::Node& key) const {
    for (const auto& command : all_commands()) {
      if (command.name == flag_name_of(key)) return command;
    }
    refuse(key.Mark(), fmt::format("there is no command {}", in_quotes(key.Scalar())));
  }

  void read_entry(const YAML::Node& key, const YAML::Node& value, const Flags& allowed, bool applies) {
    const std::string name = flag_name_of(key);
    const auto has_name = [&](const Flag& flag) { return flag.name == name; };
    if (value.IsNull()) return;
    if (std::none_of(allowed.begin(), allowed.end(), has_name)) {
      std::vector<std::string> known;
      for (const auto& flag : allowed) known.push_back(flag.name);
      refuse(key.Mark(), fmt::format("unknown key {}{}", in_quotes(key.Scalar()), suggestion(name, known)));
    }
    if (!applies || std::none_of(command_.flags.begin(), command_.flags.end(), has_name)) return;
    if (value.IsMap()) refuse(key.Mark(), fmt::format("{} takes a value or a list", in_quotes(key.Scalar())));
    const auto values =
        value.IsSequence() ? value.as<std::vector<std::string>>() : std::vector{value.as<std::string>()};
    settings_.set(name, values, Settings::Source::kFile, fmt::format("{} in {}", name, file_));
  }

  std::string file_;
  const Command& command_;
  Settings& settings_;
};

void read_config_file(const Command& command, const std::string& file, Settings& settings) {
  const char* named = !file.empty() ? file.c_str() : std::getenv("MUSTER_CONFIG");
  const bool is_named = named != nullptr && *named != '\0';
  const std::filesystem::path path = is_named ? named : "/etc/muster/muster.yaml";
  if (std::error_code ignored; !is_named && !std::filesystem::exists(path, ignored)) return;
  ConfigReader reader(printable(path.string()), command, settings);
  try {
    reader.read(YAML::Load(read_yaml_file(path)));
  } catch (const YAML::Exception& error) {
    reader.refuse(error.mark, printable(error.msg));
  }
}

}  // namespace

Settings default_settings(const Command& command, const std::string& file) {
  Settings settings;
  read_config_file(command, file, settings);
  for (const auto& flag : command.flags) {
    std::string variable = "MUSTER_" + flag.name;
    for (char& letter : variable) letter = letter == '-' ? '_' : static_cast<char>(std::toupper(letter));
    const char* value = std::getenv(variable.c_str());
    if (value != nullptr && *value != '\0') settings.set(flag.name, {value}, Settings::Source::kVariable, variable);
  }
  return settings;
}

}  // namespace muster
