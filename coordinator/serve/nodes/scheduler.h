// Which nodes no job is using.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "coordinator/cli/command.h"

namespace muster {

Flags scheduler_flags();  // --scheduler, --idle-command, --service-account

struct Occupancy {
  // Why each node is to be left alone; empty for one that is idle.
  std::map<std::string, std::string> nodes;
  // The same for all others.
  std::string of_the_rest;
  // The idle nodes that Muster has drained, each with the reason that it gave.
  std::map<std::string, std::string> drained;
  // For the nodes whose GPUs the scheduler counts.
  std::map<std::string, unsigned> gpus;

  const std::string& why_taken(const std::string& node) const;
};

// Asks the scheduler. It ends soon after the flag is raised, and throws InputError when it gets no answer.
using Scheduler = std::function<Occupancy(const std::atomic<bool>& cancel)>;

// Throws InputError for a wrong setting. With no scheduler, every node is idle.
Scheduler scheduler_of(const Settings& settings);

// Of `sinfo --format '%N|%T %G|%E'`, a node a line.
Occupancy read_sinfo(std::string_view output);

}  // namespace muster
