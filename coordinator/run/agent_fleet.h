#pragma once

#include <atomic>
#include <unordered_map>

#include "coordinator/run/agent_pool.h"
#include "coordinator/run/engine.h"
#include "coordinator/run/fleet.h"

namespace muster {

struct AgentAddress {
  // What the report calls the node.
  std::string label;
  // HOST:PORT or unix:PATH.
  std::string endpoint;
  // An address says little to a reader, so the agent's own name is used where it is unique.
  bool prefers_own_name = false;
  // For an agent behind a local socket: the node's address, and why it is not to be dialled.
  std::optional<v1::Node> known;
};

struct FleetOptions {
  std::vector<AgentAddress> agents;
  std::optional<TlsFiles> tls;
  bool wait_when_busy = false;
  Clock::time_point start = Clock::now();
  const std::atomic<bool>* interrupt = nullptr;
  // It waits for no other run, and is interrupted by any that wants one of its agents.
  bool background = false;
};

// Real agents, over gRPC. Their leases end with it.
class AgentFleet final : public Fleet {
 public:
  // Leases the agents that answer, and adds every node to the record, whose inputs it reads.
  AgentFleet(const FleetOptions& options, v1::Record& record, const RunObserver& observer);

  double elapsed_s() const override { return seconds_since(start_); }
  void run_round(const std::vector<v1::Trial*>& trials, double until_s, const Tick& tick) override;
  std::map<std::string, v1::Absence> take_losses() override { return std::exchange(losses_, {}); }
  bool interrupted() const override { return pool_.displaced() || (interrupt_ != nullptr && *interrupt_); }

 private:
  void add_nodes(const FleetOptions& options, v1::Record& record);

  Clock::time_point start_;
  const std::atomic<bool>* interrupt_;
  AgentPool pool_;
  std::vector<std::string> names_;
  std::unordered_map<std::string, size_t> seat_of_node_;
  std::map<std::string, v1::Absence> losses_;
};

}  // namespace muster
