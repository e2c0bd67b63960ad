#include "coordinator/inputs/topology.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <sstream>
#include <unordered_map>

#include "common/errors.h"
#include "common/files.h"
#include "common/text.h"
#include "coordinator/inputs/host_list.h"

namespace muster {
namespace {

constexpr size_t kTopologyLimitMib = 16;
constexpr size_t kMostTopologyNames = 16 * kMaxHosts;

using TopologySettings = std::vector<std::pair<std::string, std::string>>;

// KEY=VALUE ..., where spaces may surround the = and follow a comma.
TopologySettings settings_of(std::string line) {
  std::erase(line, '"');
  if (line.starts_with("---") || line.starts_with("- topology:")) {
    throw InputError("this is a topology.yaml; save what `scontrol show topology` prints, and name that file");
  }
  TopologySettings settings;
  const auto pieces = split(line, "=");
  const auto signs = static_cast<size_t>(std::ranges::count(line, '='));
  if (signs == 0 || pieces.size() != signs + 1) {
    throw InputError(in_quotes(line) + " is not of the form SwitchName=NAME Nodes=LIST");
  }
  std::string key = pieces[0];
  for (size_t piece = 1; piece < pieces.size(); ++piece) {
    const std::string& text = pieces[piece];
    const size_t end = piece == signs ? text.size() : text.find_last_of(kWhitespace);
    if (end == std::string::npos) throw InputError(in_quotes(key) + " has no value");
    settings.emplace_back(key, trim(text.substr(0, end)));
    key = trim(text.substr(end));
  }
  return settings;
}

// The last four are only in what `scontrol show topology` prints.
constexpr std::array<std::string_view, 6> kIgnoredTopologyKeys{"linkspeed",  "blocksizes", "level",
                                                               "blockindex", "blocksize",  "ringsize"};

void add_topology_names(const std::string& list, size_t& count, google::protobuf::RepeatedPtrField<std::string>& into) {
  for (auto& name : expand_host_names(list)) {
    if (++count > kMostTopologyNames) throw InputError(fmt::format("more than {} names", kMostTopologyNames));
    into.Add(std::move(name));
  }
}

// A line with no name, such as BlockSizes, gives a switch with none.
v1::Switch switch_of(const TopologySettings& settings, size_t& names) {
  v1::Switch entry;
  if (lower(settings.front().first) == "aggregatedblock") return entry;
  for (const auto& [written, value] : settings) {
    const std::string key = lower(written);
    if (key == "switchname" || key == "blockname" || key == "ringname") {
      if (!entry.name().empty()) throw InputError("it names two switches");
      if (split(value).size() > 1) throw InputError(in_quotes(value) + " is not one name");
      entry.set_name(printable(value));
    } else if (key == "nodes" || key == "switches") {
      add_topology_names(value, names, key == "nodes" ? *entry.mutable_nodes() : *entry.mutable_switches());
    } else if (std::ranges::count(kIgnoredTopologyKeys, key) == 0) {
      throw InputError(fmt::format("{} is not a key of topology.conf{}", in_quotes(written),
                                   suggestion(written, {"SwitchName", "BlockName", "Nodes", "Switches"})));
    }
  }
  if (entry.name().empty() && entry.nodes_size() + entry.switches_size() > 0) {
    throw InputError("it has no SwitchName or BlockName");
  }
  // scontrol repeats the leaves' nodes on the switches above them.
  const auto is_level = [](const auto& setting) { return lower(setting.first) == "level"; };
  if (entry.switches_size() > 0 && std::ranges::any_of(settings, is_level)) entry.clear_nodes();
  return entry;
}

// Takes away switches that are below no other until none is left. What stays is in a loop.
void require_tree(const std::vector<v1::Switch>& switches) {
  std::unordered_map<std::string_view, size_t> index;
  for (const auto& each : switches) {
    if (!index.emplace(each.name(), index.size()).second)
      throw InputError(in_quotes(each.name()) + " is defined twice");
  }
  std::vector<size_t> parents(switches.size());
  for (const auto& each : switches) {
    for (const auto& child : each.switches()) {
      if (!index.contains(child)) {
        throw InputError(fmt::format("{} is below {}, and is not defined", in_quotes(child), in_quotes(each.name())));
      }
      ++parents[index[child]];
    }
  }
  std::vector<size_t> tops;
  for (size_t each = 0; each < switches.size(); ++each) {
    if (parents[each] == 0) tops.push_back(each);
  }
  for (size_t next = 0; next < tops.size(); ++next) {
    for (const auto& child : switches[tops[next]].switches()) {
      if (--parents[index[child]] == 0) tops.push_back(index[child]);
    }
  }
  const auto looped = std::ranges::find_if(parents, [](size_t count) { return count > 0; });
  if (looped != parents.end()) {
    throw InputError(
        fmt::format("the switches above {} form a loop", in_quotes(switches[looped - parents.begin()].name())));
  }
}

std::vector<v1::Switch> parse_switches(const std::string& text) {
  std::vector<v1::Switch> switches;
  std::istringstream lines(text + "\n\n");
  std::string statement;
  size_t names = 0;
  size_t number = 0;
  for (std::string line; std::getline(lines, line);) {
    ++number;
    statement += trim(std::string_view(line).substr(0, line.find('#')));
    if (statement.ends_with('\\')) {
      statement.back() = ' ';
      continue;
    }
    if (statement.empty()) continue;
    try {
      auto entry = switch_of(settings_of(std::exchange(statement, "")), names);
      if (!entry.name().empty()) switches.push_back(std::move(entry));
    } catch (const InputError& error) {
      throw InputError(fmt::format("line {}: {}", number, error.what()));
    }
  }
  if (switches.empty()) throw InputError("it defines no switch and no block");
  require_tree(switches);
  return switches;
}

}  // namespace

void read_topology(const std::filesystem::path& path, v1::Inputs& inputs) {
  const std::string text = read_text_file(path, kTopologyLimitMib);
  inputs.clear_topology();
  try {
    for (auto& each : parse_switches(text)) *inputs.add_topology() = std::move(each);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", printable(path.string()), error.what()));
  }
}

}  // namespace muster
