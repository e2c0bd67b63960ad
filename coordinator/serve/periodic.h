#pragma once

#include <mutex>
#include <optional>

#include "coordinator/serve/periodic_plan.h"
#include "coordinator/serve/right_of_way.h"
#include "coordinator/serve/runner.h"
#include "coordinator/serve/stop_signal.h"

namespace muster {

// The runs that the server makes of its own accord, one at a time: the checks of idle nodes, and between them a look
// at every node's fingerprint.
class Periodic {
 public:
  struct Surroundings {
    const Settings& settings;
    Roster& roster;
    Runner& runner;
    HistoryPool& histories;
    RightOfWay& right_of_way;
    StopSignal& stop;
  };

  // Throws InputError for a wrong setting.
  explicit Periodic(const Surroundings& around);

  // Until the stop.
  void keep_running();

  // Any thread may call these.
  v1::Schedule schedule() const;
  Occupancy occupancy() const { return scheduler_(around_.stop.flag()); }

 private:
  // The seconds until the next try.
  double check_idle_nodes();
  void recheck_drained_nodes(const Recheck& recheck, const Occupancy& occupancy);
  void look_at_fingerprints();

  // `why` says to what it gave way, if it did. The record is then unfinished, and not judged.
  v1::Record run_in_background(RunOrder order, std::string& why);
  // Empty when it gave way.
  std::optional<v1::Record> run_while_idle(const RunOrder& order);
  std::string why_no_longer_idle(const RosterNodes& nodes, const std::atomic<bool>& cancel) const;

  void report_trouble(const std::string& trouble);
  void update(const std::function<void(v1::Schedule&)>& change);

  Surroundings around_;
  const Scheduler scheduler_;
  const double every_s_;
  const double look_every_s_;
  // It halves when a run gives way and doubles when one ends, so that runs still end on a cluster that is seldom quiet.
  size_t most_nodes_ = kMaxHosts;

  mutable std::mutex mutex_;
  v1::Schedule schedule_;
};

}  // namespace muster
