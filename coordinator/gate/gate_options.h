#pragma once

#include <string>
#include <vector>

#include "coordinator/cli/command.h"
#include "muster/v1/record.pb.h"

namespace muster {

// A number of nodes, or a share of the cluster.
struct DrainCap {
  double amount = 10;
  bool percent = true;

  // A share above 0 allows one node at least.
  size_t of(size_t cluster_size) const;
};

struct GateOptions {
  enum class Caller { kSlurmController, kSlurmProlog, kSlurmHealth, kNodeProblemDetector };
  enum class OnInconclusive { kRun, kStop, kDrain };

  Caller caller = Caller::kSlurmController;
  // The job's, those of --node, or this one.
  std::vector<std::string> nodes;
  // They are this machine.
  bool here = false;
  v1::Level level = v1::QUICK;
  std::vector<std::string> checks;
  // The checks whose stored failures count: those, and the ones that only a higher level runs.
  std::vector<std::string> heeded_checks;
  // 0: the server's.
  double max_age_s = 0;
  double timeout_s = 0;
  OnInconclusive on_inconclusive = OnInconclusive::kRun;
  DrainCap cap;
  unsigned most_requeues = 3;
  bool dry_run = false;
};

Flags gate_flags();

// Throws InputError.
GateOptions gate_options_of(const Settings& settings);

}  // namespace muster
