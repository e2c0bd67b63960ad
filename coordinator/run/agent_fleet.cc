#include "coordinator/run/agent_fleet.h"

#include <fmt/core.h>

#include <algorithm>

#include "coordinator/run/crowds.h"
#include "coordinator/run/leasing.h"
#include "coordinator/run/round.h"

namespace muster {
namespace {

std::vector<std::string> endpoints_of(const FleetOptions& options) {
  std::vector<std::string> endpoints;
  for (const auto& agent : options.agents) endpoints.push_back(agent.endpoint);
  return endpoints;
}

}  // namespace

AgentFleet::AgentFleet(const FleetOptions& options, v1::Record& record, const RunObserver& observer)
    : start_(options.start),
      interrupt_(options.interrupt),
      pool_(endpoints_of(options), options.tls, record.inputs().run_id(),
            options.background ? Hold::kBackground : Hold::kLease) {
  const double timeout_s = record.inputs().timeout_s();
  const double spare_s = timeout_s - record.inputs().soak_s();
  // A short-lived agent, or one that this process has started, is known to be there: silence means a busy machine.
  const auto has_joined = [](const auto& agent) { return agent.known && !agent.known->has_absence(); };
  const bool short_lived = record.inputs().local() || std::ranges::any_of(options.agents, has_joined);
  LeasingPatience patience{
      .answer_s = std::min((short_lived ? 30 : 4) + static_cast<double>(options.agents.size()) / 1000,
                           std::max(timeout_s / 3, 1.0)),
      .busy_s = options.wait_when_busy ? std::max(spare_s * 2 / 3, spare_s - 300) : std::min(2.0, timeout_s / 4)};
  if (options.background) patience.busy_s = 0;
  for (size_t seat = 0; seat < options.agents.size(); ++seat) {
    if (const auto& known = options.agents[seat].known; known && known->has_absence())
      pool_.hang_up(seat, known->absence());
  }
  lease_agents(pool_, patience, [&](size_t leased) {
    const double now_s = seconds_since(start_);
    if (observer.progress) observer.progress("contacting agents", leased, options.agents.size(), now_s);
    return now_s < timeout_s && !interrupted();
  });
  add_nodes(options, record);
}

void AgentFleet::add_nodes(const FleetOptions& options, v1::Record& record) {
  std::unordered_map<std::string, unsigned> uses;
  for (size_t seat = 0; seat < options.agents.size(); ++seat) {
    ++uses[options.agents[seat].label];
    if (options.agents[seat].prefers_own_name) ++uses[pool_.seats()[seat].name];
  }
  for (size_t seat = 0; seat < options.agents.size(); ++seat) {
    const auto& address = options.agents[seat];
    const auto& agent = pool_.seats()[seat];
    const bool renamed = address.prefers_own_name && !agent.name.empty() && uses[agent.name] == 1;
    auto& node = *record.add_nodes();
    node.set_name(renamed ? agent.name : address.label);
    if (!record.inputs().local()) node.set_address(address.known ? address.known->address() : address.endpoint);
    node.set_reached_at(address.known ? address.known->reached_at() : agent.reached_at);
    if (agent.absence) *node.mutable_absence() = *agent.absence;
    names_.push_back(node.name());
    seat_of_node_[node.name()] = seat;
  }
}

void AgentFleet::run_round(const std::vector<v1::Trial*>& trials, double until_s, const Tick& tick) {
  const auto turns = turns_of(trials, [&](const std::string& node) {
    const std::string& boot_id = pool_.seats()[seat_of_node_.at(node)].boot_id;
    return boot_id.empty() ? node : boot_id;
  });
  size_t earlier = 0;
  for (const auto& turn : turns) {
    Round round(turn, [&](const std::string& node, const v1::Command& command) {
      pool_.send(seat_of_node_.at(node), command);
    });
    for (size_t seat = 0; seat < names_.size(); ++seat) {
      if (!pool_.seats()[seat].leased) round.on_node_lost(names_[seat], elapsed_s());
    }
    const AgentPool::Listener listener{
        .event = [&](size_t seat, const v1::Event& event) { round.on_event(names_[seat], event, elapsed_s()); },
        .lost =
            [&](size_t seat) {
              losses_[names_[seat]] = pool_.seats()[seat].absence.value_or(v1::Absence());
              round.on_node_lost(names_[seat], elapsed_s());
            }};
    while (!round.done()) {
      tick(earlier + round.ended());
      pool_.poll(listener);
      round.on_time(elapsed_s());
      if (interrupted()) round.abandon("the run was interrupted", elapsed_s());
      if (elapsed_s() >= until_s) round.abandon(fmt::format("the run's {:g} s were over", until_s), elapsed_s());
    }
    earlier += turn.size();
  }
}

}  // namespace muster
