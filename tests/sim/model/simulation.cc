#include "tests/sim/model/simulation.h"

#include <algorithm>
#include <ctime>

#include "coordinator/inputs/check_selection.h"
#include "coordinator/judge/judge.h"
#include "coordinator/run/engine.h"
#include "tests/sim/model/answers.h"

namespace muster {
namespace {

// Past this, an agent's own check of each task is most of the work, and has been made often enough.
constexpr size_t kMostNodesAdmitted = 64;

double processor_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

class ModelledFleet final : public Fleet {
 public:
  explicit ModelledFleet(World& world) : traffic_(world), fleet_(world.nodes) {
    const Model model{world, traffic_, fleet_};
    answer_for_network(model);
    answer_for_collectives(model);
    answer_for_node(model);
    if (world.nodes.size() > kMostNodesAdmitted) fleet_.skip_admission();
  }

  v1::Inputs& inputs() { return fleet_.inputs(); }
  double own_seconds() const { return own_seconds_; }

  double elapsed_s() const override { return fleet_.elapsed_s(); }
  std::map<std::string, v1::Absence> take_losses() override { return fleet_.take_losses(); }

  void run_round(const std::vector<v1::Trial*>& trials, double until_s, const Tick& tick) override {
    const double started = processor_seconds();
    traffic_.start_round(trials);
    fleet_.run_round(trials, until_s, tick);
    own_seconds_ += processor_seconds() - started;
  }

 private:
  Traffic traffic_;
  FakeFleet fleet_;
  double own_seconds_ = 0;
};

void set_inputs(const World& world, const std::vector<std::string>& only, v1::Inputs& inputs) {
  inputs.set_seed(world.layout.seed);
  inputs.set_level(world.level);
  inputs.set_soak_s(world.soak_s);
  if (world.pair_turn) inputs.set_pair_turn(*world.pair_turn);
  inputs.set_most_pairs(world.most_pairs);
  *inputs.mutable_policy() = world.policy;
  inputs.mutable_topology()->Add(world.switches.begin(), world.switches.end());
  inputs.mutable_rails()->Add(world.job_rails.begin(), world.job_rails.end());
  for (const auto& [name, value] : world.job_variables) {
    auto& variable = *inputs.add_env();
    variable.set_name(name);
    variable.set_value(value);
  }
  for (const auto& id : select_checks(only, {}, world.level)) inputs.add_checks(id);
}

}  // namespace

Simulated simulate(World& world, const std::vector<std::string>& only,
                   const std::function<void(v1::Record&)>& fingerprinted) {
  ModelledFleet fleet(world);
  Simulated run;
  set_inputs(world, only, *run.record.mutable_inputs() = fleet.inputs());
  for (const auto& node : world.nodes) (*run.record.add_nodes() = node).clear_fingerprint();

  const double started = processor_seconds();
  Engine engine(fleet, run.record);
  engine.take_fingerprints();
  if (fingerprinted) fingerprinted(run.record);
  engine.run_checks();
  judge(run.record);
  run.coordinator_s = processor_seconds() - started - fleet.own_seconds();

  for (const auto& result : run.record.results()) {
    for (const auto& measurement : result.measurements()) {
      if (measurement.name() != "rounds") continue;
      run.pair_rounds = std::max(run.pair_rounds, static_cast<unsigned>(measurement.value()));
    }
  }
  return run;
}

}  // namespace muster
