#pragma once

#include <memory>
#include <string>
#include <vector>

#include "coordinator/cli/command.h"
#include "coordinator/gate/slurm/slurm_text.h"
#include "coordinator/meeting/patience.h"
#include "muster/v1/history.pb.h"

namespace muster {

// Something that is held until the pointer is dropped. Null when it could not be had in time.
using HeldLock = std::shared_ptr<void>;

// Where a gate's verdicts come from: `muster serve`, or its own runs and history file. Every method may throw.
class VerdictSource {
 public:
  virtual ~VerdictSource() = default;

  virtual v1::Standings standings(const v1::StandingQuery& query) = 0;
  virtual v1::Past past(const v1::HistoryQuery& query) = 0;

  // A job is about to start there. It returns when no periodic check loads them.
  virtual void clear_way(const std::vector<std::string>& nodes) = 0;
  // Keeps jobs from starting during a gate's own periodic check. Null where the server makes those.
  virtual HeldLock hold_jobs_back() = 0;

  // The judged and stored record.
  virtual v1::Record check(v1::Inputs inputs, const std::vector<SlurmNode>& nodes) = 0;

  // No other gate with this source counts or drains nodes meanwhile.
  virtual HeldLock take_turn() = 0;
};

std::unique_ptr<VerdictSource> open_server(const Settings& settings, Patience patience);

// With `here`, the one node is this machine, and gets an agent of the gate's own.
std::unique_ptr<VerdictSource> open_own_source(const Settings& settings, const Services& services, Patience patience,
                                               bool here);

}  // namespace muster
