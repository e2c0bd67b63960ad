// What Paddle's launcher makes of its words and variables, before it looks at the node.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "coordinator/inputs/launch_flags.h"
#include "coordinator/inputs/launch_words.h"
#include "coordinator/inputs/launch_wrappers.h"

namespace muster {

// A flag before the script, as typed.
struct TypedFlag {
  // In full and without dashes: "devices" for --gpus. Empty for a flag that the launcher does not know.
  std::string name;
  std::string value;
  Words words;
};

struct LaunchLine {
  enum class Mode {
    kAlone,        // one node, which waits for no other
    kAddressList,  // --ips
    kHttpMaster,   // more than one node; `master` may be missing
    kEtcd,
    kLegacy,  // the old launcher takes over
    kOther,   // parameter server, RPC, IPU or auto tuner: `other_mode` says which
  };

  Mode mode = Mode::kAlone;
  std::string other_mode;
  // Why the launcher would exit at once, as a clause; empty when it would not.
  std::string refusal;
  // A flag of the script's that is short for several of the launcher's. Older Pythons refuse the line for it.
  std::string ambiguous_script_flag;

  // The words up to the launcher's first argument.
  Words command;
  LaunchWrappers wrappers;
  std::string interpreter;
  std::vector<TypedFlag> flags;
  std::string script;
  Words script_arguments;
  Environment env;
  std::string workdir;
  // The variable that set a flag, by the flag's name.
  std::map<std::string, std::string> set_by;

  // The rest is as the variables leave it.
  // As given, and in parts; the port is 0 when it has none that is valid.
  std::optional<std::string> master;
  std::string master_host;
  uint16_t master_port = 0;
  // MIN:MAX, or both the same. The HTTP master waits for `nnodes`.
  int least_nnodes = 1;
  int nnodes = 1;
  // Split at commas and not trimmed, as Paddle does.
  Words ips;
  Words devices;
  int start_port = 0;
  // Negative when not given.
  int rank = -1;
  // 0 when not given.
  int nproc_per_node = 0;
  // Replaces the node's own address. Empty when not given, or ignored for want of a dot.
  std::string host;
  bool sort_ip = false;
  std::string job_id;
  std::string log_dir;
  // The launcher takes its random ports from here.
  int lowest_port = 0;
  int highest_port = 0;

  // The last value on the line itself.
  std::optional<std::string> typed(std::string_view flag) const;
  std::optional<std::string> variable(const std::string& name) const;
  // The number of nodes that the line asks for.
  size_t node_count() const;
};

// Throws InputError when the words do not start Paddle's launcher.
LaunchLine parse_launch_line(const v1::Launch& launch, PaddleRelease release = kNewestPaddle);

// The node's own, or else the one for all nodes; null when there is neither.
const v1::Launch* launch_of(const v1::Inputs& inputs, const std::string& node);

}  // namespace muster
