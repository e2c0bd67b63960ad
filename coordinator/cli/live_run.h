#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "common/scratch_directory.h"
#include "coordinator/cli/command.h"
#include "coordinator/cli/progress.h"
#include "coordinator/meeting/lent_agents.h"
#include "coordinator/meeting/ssh_agents.h"
#include "coordinator/run/agent_fleet.h"
#include "coordinator/run/engine.h"

namespace muster {

// A run on the nodes that the flags name, or on agents of its own. Constructing it leases the agents and takes
// their fingerprints. SIGINT and SIGTERM end its rounds early, and a second one ends the program.
class LiveRun {
 public:
  // `round_ended` sees the evidence so far. Agents that are `lent` replace those of the flags.
  LiveRun(const Settings& settings, const Services& services, v1::Inputs inputs,
          std::function<void(const v1::Record&)> round_ended = {}, const LentAgents& lent = {});
  LiveRun(const LiveRun&) = delete;
  LiveRun& operator=(const LiveRun&) = delete;
  ~LiveRun();

  Engine& engine() { return *engine_; }
  v1::Record& record() { return record_; }

  // Lets the agents go, and gives up the record, not yet judged.
  v1::Record finish();

 private:
  void start_own_agents(unsigned count, const Services& services, FleetOptions& options);
  void borrow_agents(const LentAgents& lent, const Services& services, FleetOptions& options);
  void stop_own_agents();

  v1::Record record_;
  ProgressLine progress_;
  std::unique_ptr<SshAgents> ssh_;
  std::optional<ScratchDirectory> sockets_;
  std::vector<std::shared_ptr<void>> own_agents_;
  std::unique_ptr<AgentFleet> fleet_;
  std::unique_ptr<Engine> engine_;
};

}  // namespace muster
