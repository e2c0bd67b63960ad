#include "coordinator/inputs/launch_line.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "common/errors.h"
#include "common/text.h"

namespace muster {
namespace {

constexpr int kUsualStartPort = 6070;
constexpr int kHighestPort = 65535;

using FlagValues = std::map<std::string, std::string>;

// As Python's str.split, which keeps spaces and empty pieces.
Words pieces_between(std::string_view text, char separator) {
  Words pieces(1);
  for (const char letter : text) letter == separator ? pieces.emplace_back() : pieces.back() += letter;
  return pieces;
}

std::optional<int> python_int(std::string_view text) {
  text = trim(text);
  return parse_number<int>(text.substr(text.starts_with('+') ? 1 : 0));
}

std::optional<bool> python_truth(std::string_view text) {
  const Words truths = split("y yes t true on 1 n no f false off 0");
  const auto found = std::ranges::find(truths, lower(text));
  return found == truths.end() ? std::nullopt : std::optional(found - truths.begin() < std::ssize(truths) / 2);
}

void refuse_launch(LaunchLine& line, std::string cause) {
  if (line.refusal.empty()) line.refusal = std::move(cause);
}

void require_type(LaunchLine& line, LauncherFlag::Type type, std::string_view origin, const std::string& value) {
  if (type == LauncherFlag::Type::kInteger && !python_int(value))
    refuse_launch(line, fmt::format("{} is {}, not a whole number", origin, in_quotes(value)));
  if (type == LauncherFlag::Type::kTruth && !python_truth(value))
    refuse_launch(line, fmt::format("{} is {}, not true or false", origin, in_quotes(value)));
}

// argparse takes any start of a flag's name.
std::vector<const LauncherFlag*> flags_meant_by(std::string_view word, PaddleRelease release) {
  std::vector<const LauncherFlag*> meant;
  if (word == "-h") word = "--help";
  if (!word.starts_with("--")) return meant;
  const auto name = word.substr(0, word.find('=')).substr(2);
  for (const auto& flag : kLauncherFlags) {
    if (release < flag.since || !flag.name.starts_with(name)) continue;
    if (flag.name == name) return {&flag};
    meant.push_back(&flag);
  }
  return meant;
}

bool looks_like_flag(std::string_view word, PaddleRelease release) {
  if (word.size() < 2 || !word.starts_with('-')) return false;
  return !flags_meant_by(word, release).empty() ||
         (word.find_first_not_of("0123456789.", 1) != std::string_view::npos &&
          word.find(' ') == std::string_view::npos);
}

// Moves `at` past the flag and its value.
void read_flag(LaunchLine& line, const Words& words, size_t& at, PaddleRelease release) {
  const std::string& word = words[at++];
  TypedFlag& typed = line.flags.emplace_back(TypedFlag{.words = {word}});
  const auto meant = flags_meant_by(word, release);
  if (meant.empty()) return;
  if (meant.size() > 1) {
    refuse_launch(line, fmt::format("{} could mean --{} or --{}", in_quotes(word), meant[0]->name, meant[1]->name));
    return;
  }
  const LauncherFlag& flag = *meant[0];
  typed.name = flag.same_as.empty() ? flag.name : flag.same_as;
  if (flag.name == "help") {
    refuse_launch(line, word + " only prints its help");
  } else if (const size_t equals = word.find('='); equals != std::string::npos) {
    typed.value = word.substr(equals + 1);
  } else if (at < words.size() && !looks_like_flag(words[at], release)) {
    typed.value = typed.words.emplace_back(words[at++]);
  } else {
    refuse_launch(line, word + " has no value");
  }
  require_type(line, flag.type, "--" + typed.name, typed.value);
}

void read_arguments(LaunchLine& line, const Words& words, PaddleRelease release) {
  size_t at = line.command.size();
  while (at < words.size() && words[at] != "--" && looks_like_flag(words[at], release))
    read_flag(line, words, at, release);
  bool plain = at < words.size() && words[at] == "--";
  if (plain) ++at;
  if (at == words.size()) {
    refuse_launch(line, "the line names no script");
    return;
  }
  line.script = words[at];
  for (++at; at < words.size(); ++at) {
    const std::string& word = line.script_arguments.emplace_back(words[at]);
    plain = plain || word == "--";
    if (!plain && line.ambiguous_script_flag.empty() && flags_meant_by(word, release).size() > 1)
      line.ambiguous_script_flag = word.substr(0, word.find('='));
  }
}

void override_flag(LaunchLine& line, FlagValues& values, const std::string& flag, const std::string& variable,
                   const std::string& value) {
  values[flag] = value;
  line.set_by[flag] = variable;
}

// The lists that an earlier launch, or a cloud's scheduler, leaves in the environment.
void apply_endpoint_lists(LaunchLine& line, FlagValues& values, PaddleRelease release) {
  for (const std::string name : {"PADDLE_TRAINER_ENDPOINTS", "DISTRIBUTED_TRAINER_ENDPOINTS"}) {
    const auto list = line.variable(name);
    if (!list) continue;
    const Words endpoints = pieces_between(*list, ',');
    std::set<std::string> hosts;
    for (const auto& endpoint : endpoints) hosts.insert(endpoint.substr(0, endpoint.find(':')));
    const bool lacks_port = name.starts_with("PADDLE") && endpoints[0].find(':') == std::string::npos;
    override_flag(line, values, "master", name, endpoints[0] + (lacks_port ? ":6768" : ""));
    override_flag(line, values, "nnodes", name, std::to_string(hosts.size()));
    const bool flags_win = python_int(line.variable("PADDLE_LAUNCH_WITH_ARGS").value_or("0")).value_or(0) != 0;
    if (flags_win && release >= PaddleRelease{3, 0}) values.erase("master");
  }
}

FlagValues values_after_variables(LaunchLine& line, PaddleRelease release) {
  FlagValues values{{"nnodes", "1"}, {"job_id", "default"}, {"log_dir", "log"}, {"log_level", "INFO"}};
  for (const auto& flag : line.flags) values[flag.name] = flag.value;
  if (const auto id = line.variable("PADDLE_TRAINER_ID"); id && release >= PaddleRelease{2, 6}) {
    require_type(line, LauncherFlag::Type::kInteger, "PADDLE_TRAINER_ID", *id);
    if (python_int(*id).value_or(-1) >= 0) override_flag(line, values, "rank", "PADDLE_TRAINER_ID", *id);
  }
  for (const auto& flag : kLauncherFlags) {
    const auto value = line.variable(std::string(flag.variable));
    if (!value || release < flag.since) continue;
    require_type(line, flag.type, flag.variable, *value);
    override_flag(line, values, std::string(flag.name), std::string(flag.variable), *value);
  }
  if (line.script == "run_check" && python_int(values["nnodes"]).value_or(2) < 2) values["nnodes"] = "2";
  apply_endpoint_lists(line, values, release);
  return values;
}

std::string origin_of_flag(const LaunchLine& line, const std::string& flag) {
  return line.set_by.contains(flag) ? line.set_by.at(flag) : "--" + flag;
}

void read_node_count(LaunchLine& line, const std::string& text) {
  const Words bounds = pieces_between(text.empty() ? "1" : text, ':');
  const auto least = python_int(bounds[0]);
  const auto most = python_int(bounds[bounds.size() > 1 ? 1 : 0]);
  if (!least || !most)
    refuse_launch(line, fmt::format("{} is {}, not N or MIN:MAX", origin_of_flag(line, "nnodes"), in_quotes(text)));
  line.least_nnodes = least.value_or(1);
  line.nnodes = most.value_or(1);
}

void read_port_range(LaunchLine& line) {
  const std::string text = line.variable("PORT_RANGE").value_or("35100:64000");
  const Words bounds = pieces_between(text, ':');
  line.lowest_port = python_int(bounds[0]).value_or(-1);
  line.highest_port = bounds.size() > 1 ? python_int(bounds[1]).value_or(-1) : -1;
  if (line.lowest_port < 0 || line.highest_port < line.lowest_port)
    refuse_launch(line, fmt::format("PORT_RANGE is {}, not LOW:HIGH", in_quotes(text)));
}

void read_master(LaunchLine& line, const std::string& master) {
  constexpr std::string_view kEtcd = "etcd://";
  line.master = master;
  const Words parts = pieces_between(master.substr(master.starts_with(kEtcd) ? kEtcd.size() : 0), ':');
  line.master_host = parts[0];
  const int port = parts.size() == 2 ? python_int(parts[1]).value_or(0) : 0;
  line.master_port = port > 0 && port <= kHighestPort ? port : 0;
}

std::string other_mode_of(const LaunchLine& line, FlagValues& values) {
  if (!values["auto_tuner_json"].empty()) return "auto tuner";
  if (line.script == "ipu") return "IPU";
  if (line.master.value_or("").starts_with("etcd://")) return "";
  if (values["run_mode"] == "ps" || !values["servers"].empty() || !values["trainers"].empty() ||
      python_int(values["server_num"]).value_or(0) != 0 || python_int(values["trainer_num"]).value_or(0) != 0)
    return "parameter server";
  return values["run_mode"] == "rpc" ? "RPC" : "";
}

LaunchLine::Mode mode_of_line(const LaunchLine& line, bool legacy) {
  const bool unknown_flag = std::ranges::any_of(line.flags, [](const TypedFlag& flag) { return flag.name.empty(); });
  if (legacy || (unknown_flag && line.master.value_or("").empty())) return LaunchLine::Mode::kLegacy;
  if (!line.other_mode.empty()) return LaunchLine::Mode::kOther;
  if (line.master.value_or("").starts_with("etcd://")) return LaunchLine::Mode::kEtcd;
  if (!line.master && line.start_port != 0 && !line.ips.empty()) return LaunchLine::Mode::kAddressList;
  return line.nnodes < 2 ? LaunchLine::Mode::kAlone : LaunchLine::Mode::kHttpMaster;
}

void read_values(LaunchLine& line, FlagValues& values) {
  if (values.contains("master")) read_master(line, values["master"]);
  read_node_count(line, values["nnodes"]);
  read_port_range(line);
  if (!values["ips"].empty()) line.ips = pieces_between(values["ips"], ',');
  if (!values["devices"].empty()) line.devices = pieces_between(values["devices"], ',');
  if (values["host"].find('.') != std::string::npos) line.host = values["host"];
  line.start_port = python_int(values["start_port"]).value_or(kUsualStartPort);
  line.rank = python_int(values["rank"]).value_or(-1);
  line.nproc_per_node = python_int(values["nproc_per_node"]).value_or(0);
  line.sort_ip = python_truth(values["sort_ip"]).value_or(false);
  line.job_id = values["job_id"];
  line.log_dir = values["log_dir"];
  line.other_mode = other_mode_of(line, values);

  const Words levels = split("critical fatal error warn warning info debug notset");
  if (const auto& level = values["log_level"];
      !level.empty() && std::ranges::find(levels, lower(level)) == levels.end())
    refuse_launch(line, fmt::format("{} is {}, not a level", origin_of_flag(line, "log_level"), in_quotes(level)));
  if (line.ips.size() > 1 && std::ranges::find(line.ips, "127.0.0.1") != line.ips.end())
    refuse_launch(line, fmt::format("{} holds 127.0.0.1 beside other addresses", origin_of_flag(line, "ips")));
  if (line.nproc_per_node < 0) refuse_launch(line, origin_of_flag(line, "nproc_per_node") + " is negative");
}

}  // namespace

std::optional<std::string> LaunchLine::typed(std::string_view flag) const {
  const auto found =
      std::find_if(flags.rbegin(), flags.rend(), [&](const TypedFlag& each) { return each.name == flag; });
  return found == flags.rend() ? std::nullopt : std::optional(found->value);
}

std::optional<std::string> LaunchLine::variable(const std::string& name) const {
  const auto found = env.find(name);
  return found == env.end() ? std::nullopt : std::optional(found->second);
}

size_t LaunchLine::node_count() const {
  return mode == Mode::kAddressList || mode == Mode::kLegacy ? std::max<size_t>(ips.size(), 1) : std::max(nnodes, 1);
}

LaunchLine parse_launch_line(const v1::Launch& launch, PaddleRelease release) {
  const Words words(launch.words().begin(), launch.words().end());
  const auto call = find_launcher(words);
  if (!call) throw InputError(in_quotes(join(words, " ")) + " does not start Paddle's launcher");
  LaunchLine line;
  line.command.assign(words.begin(), words.begin() + static_cast<std::ptrdiff_t>(call->arguments));
  line.interpreter = call->interpreter;
  line.env = environment_of(launch);
  line.wrappers = wrappers_in(line.command);
  line.workdir = folder_after_wrappers(line.command, launch.workdir());
  read_arguments(line, words, release);
  FlagValues values = values_after_variables(line, release);
  read_values(line, values);
  line.mode = mode_of_line(line, call->legacy || python_truth(values["legacy"]).value_or(false));
  return line;
}

const v1::Launch* launch_of(const v1::Inputs& inputs, const std::string& node) {
  const v1::Launch* for_all = nullptr;
  for (const auto& launch : inputs.launches()) {
    if (launch.node() == node) return &launch;
    if (launch.node().empty()) for_all = &launch;
  }
  return for_all;
}

}  // namespace muster
