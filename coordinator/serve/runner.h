#pragma once

#include <atomic>
#include <mutex>
#include <optional>

#include "coordinator/run/engine.h"
#include "coordinator/serve/history_pool.h"
#include "coordinator/serve/nodes/roster.h"
#include "muster/v1/serve.pb.h"

namespace muster {

struct RunOrder {
  v1::Inputs inputs;
  RosterNodes nodes;
  bool background = false;
  bool wait_when_busy = false;
  // From when the timeout counts, if not from the run's own start.
  std::optional<Clock::time_point> start;
  const std::atomic<bool>* interrupt = nullptr;
  RunObserver observer;
};

// Carries out the server's runs, and keeps them. Any thread may call it.
class Runner {
 public:
  Runner(std::optional<TlsFiles> tls, double max_age_s, Roster& roster, HistoryPool& histories)
      : tls_(std::move(tls)), max_age_s_(max_age_s), roster_(roster), histories_(histories) {}

  // The record, which is judged unless the run was interrupted. A background run lists what others hold as untested.
  v1::Record run(const RunOrder& order);

  // A history that cannot be written loses no verdict: the record and the log then say so, and this returns false.
  bool store(v1::Record& record);

  // With each node's boot and the age limit filled in. With no node named: the server's, or else the history's.
  v1::Standings standings(v1::StandingQuery query);

  // Gives each the time of its last check.
  void date(google::protobuf::RepeatedPtrField<v1::Untested>& untested);

 private:
  void leave_out_busy_nodes(v1::Record& record);

  const std::optional<TlsFiles> tls_;
  const double max_age_s_;
  Roster& roster_;
  HistoryPool& histories_;
  std::mutex storing_;
};

inline bool was_interrupted(const v1::Record& record) { return record.verdict() == v1::VERDICT_UNSPECIFIED; }

// The keys under which the history has the id of the last run that checked anything, and of the last periodic one.
inline constexpr const char* kLatestRunKey = "serve.latest_run";
inline constexpr const char* kLatestPeriodicRunKey = "serve.latest_periodic_run";

}  // namespace muster
