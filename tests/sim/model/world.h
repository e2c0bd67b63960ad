// A modelled cluster: how it is built, and what is wrong with it. The checks see only its answers.
#pragma once

#include <map>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "muster/v1/record.pb.h"

namespace muster {

struct Layout {
  unsigned nodes = 8;
  // Ethernet rails of 25 Gb/s. They are rails 0, 1, ...
  unsigned rails = 1;
  // On each node. With `infiniband`, each has a port of 400 Gb/s beside it, and these are the further rails.
  unsigned gpus = 0;
  bool infiniband = false;
  // Nodes on each leaf switch; 0 puts all on one.
  unsigned leaf_size = 0;
  // Nodes are dealt to the leaves in turn, so that neighbours by name do not share one.
  bool scattered = false;
  double oversubscription = 1;
  // Whether the checks are told of the switches.
  bool topology = false;
  uint64_t seed = 1;

  // Healthy parts differ with a median absolute deviation of 1.5%, as in the widest of three production fleets.
  double spread = 0.022;
  // The share of link samples that come out 20 to 50% slow for no reason. Those fleets had 29 such runs in 13,971.
  double dips = 0.002;
};

// One node's port on one rail. Rates are shares of the rail's.
struct Port {
  double send = 1;
  double receive = 1;
  // Of the packets that arrive.
  double loss = 0;
  uint32_t largest_packet = 0;  // 0 for any
  bool refuses = false;
  bool silent = false;
  double latency_s = 10e-6;
  // The node's worker stands still for this share of a transfer, in rounds before `starved_rounds`.
  double starved = 0;
  unsigned starved_rounds = 1000;
  // And for this long while its peers probe it.
  double pause_s = 0;
};

struct ModelRail {
  double gb_s = 0;
  std::vector<Port> ports;
  // Shares of what each leaf's uplink was built for. A healthy one has room for the fastest ports.
  std::vector<double> up;
  std::vector<double> down;
  // Of the packets of a flow that a full uplink holds under half its rate.
  double congestion_loss = 0;
  // By sender and receiver; 0 blocks the path.
  std::map<std::pair<unsigned, unsigned>, double> paths;
};

struct World {
  explicit World(const Layout& built);

  unsigned leaves() const;
  unsigned leaf_of(unsigned node) const;
  void slow_port(unsigned node, double share, unsigned rail = 0);
  void slow_uplink(unsigned leaf, double share, unsigned rail = 0);

  // A healthy part's own rate, and one reading of a rate, as shares.
  double part();
  double reading();
  double link_reading();
  double uniform(double low, double high);
  unsigned pick(unsigned count);

  Layout layout;
  std::mt19937_64 random;
  std::vector<v1::Node> nodes;
  std::vector<v1::Switch> switches;
  std::vector<ModelRail> rails;
  // By node and GPU.
  std::vector<std::vector<double>> gpu_speeds;
  std::vector<double> clocks_ahead_s;
  // The agent is lost in the first round of this check.
  std::map<unsigned, std::string> dies_in;

  v1::Level level = v1::QUICK;
  double soak_s = 0;
  std::optional<uint32_t> pair_turn;
  uint32_t most_pairs = 0;
  v1::Policy policy;
  std::vector<std::string> job_rails;
  std::map<std::string, std::string> job_variables;
};

// n17 is 17.
unsigned index_of(const std::string& node);

}  // namespace muster
