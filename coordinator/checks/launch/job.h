// What Paddle's launcher would work out on each node.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "coordinator/checks/launch/line_edit.h"
#include "coordinator/checks/run_view.h"
#include "muster/v1/launch.pb.h"

namespace muster {

namespace v1 {
class Framework;
}

inline constexpr std::string_view kLaunchPlanCheck = "launch.plan";
inline constexpr int kMostWorkersOfNode = 1024;

using HeldAddress = v1::LaunchSurvey::Address;

struct Launcher {
  const v1::Node* node = nullptr;
  // Null when it was not read.
  const v1::Software* software = nullptr;
  // Null when none was found.
  const v1::Framework* paddle = nullptr;
  PaddleRelease release;
  std::shared_ptr<const v1::LaunchSurvey> survey;
  // Equal on launchers that share a network stack.
  std::string stack;
  // Its address on the network that the job most likely means; null when it has none.
  const HeldAddress* usual = nullptr;
  LineEdit edit;

  // The rest follows from the line.
  LaunchLine line;
  // The address that it takes for its own.
  std::string own;
  bool gpu_build = false;
  // The names by which --devices knows the devices, and the places among them that are selected.
  Words labels;
  std::vector<size_t> selected;
  // An entry of --devices that is no label.
  std::optional<std::string> unknown_device;
  int workers = 1;
  // What CUDA shows the workers.
  std::vector<const v1::Gpu*> visible;
  // As the workers settle it: gloo, nccl, or what the variable says.
  std::string backend;
  // Its place among the nodes, and its first worker's rank. Absent where Paddle's choice is random.
  std::optional<int> place;
  std::optional<int> first_rank;

  const std::string& name() const { return node->name(); }
  // Empty when the name does not resolve on this node.
  std::string resolve(const std::string& host) const;
  bool holds(const std::string& address) const;
  bool serves_master() const;
  // The host that it calls for the master.
  const std::string& master_dialled() const { return line.master_host == "127.0.0.1" ? own : line.master_host; }
  // Paddle 2.4 calls with another library, whose rules for proxies Muster does not follow.
  bool uses_httpx() const { return release >= PaddleRelease{2, 5}; }
  // "--rank", or the variable that overrides it.
  std::string origin_of(const std::string& flag) const;
  // Null for a worker without one.
  const v1::Gpu* gpu_of(int worker) const;
  // The version of a Python package. Empty when it is known to be missing, and absent when nothing is known.
  std::optional<std::string> package(std::string_view wanted) const;
  // The Y of Python 3.Y; 0 when it is not known.
  unsigned python_minor() const;
};

using Launchers = std::vector<const Launcher*>;

struct LaunchJob {
  const RunView* run = nullptr;
  // The nodes that gave their survey.
  std::vector<Launcher> launchers;
  // The nodes that were given a line, with or without a survey.
  size_t named = 0;
  // The network stacks that hold each address, loopback apart.
  std::map<std::string, std::vector<std::string>> holders;
  bool several_stacks = false;

  const LaunchLine& line() const { return launchers.front().line; }
  Words names() const;
  // Muster was pointed at this machine alone, and the line asks for more.
  bool only_own_node() const;
  bool all_seen() const { return launchers.size() == named && !only_own_node(); }
  // Each launcher is a job of its own.
  bool apart() const { return line().mode == LaunchLine::Mode::kAlone; }
  int world_of(const Launcher& launcher) const { return apart() ? launcher.workers : workers_; }
  // The one that would have rank 0, or all that might.
  Launchers store_hosts() const;
  // The first that holds the address; null when none does.
  const Launcher* holder_of(const std::string& address) const;
  // A node on another stack would reach itself, or a third, at this address.
  bool misleads(const Launcher& launcher, const std::string& address) const;

  // Works out all that follows from the lines, after an edit.
  void predict();

 private:
  int workers_ = 0;
};

// The node's line; null when it has none. A line may name its node by the host that was dialled.
const v1::Launch* launch_for(const RunView& run, const v1::Node& node);

// The installed Paddle's, or else the newest.
PaddleRelease paddle_release(const RunView& run, const v1::Node& node);

// Absolute; empty when the job's folder is needed and not known, or a wrapper has other files.
std::string path_in_job(const LaunchLine& line, const std::string& path);

// As typed. It has no launchers when no node was surveyed.
LaunchJob typed_job(const RunView& run);

}  // namespace muster
