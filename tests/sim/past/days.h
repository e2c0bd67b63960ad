// A modelled cluster that is checked once an hour, with a real history file.
#pragma once

#include <fmt/core.h>

#include "common/scratch_directory.h"
#include "coordinator/history/history.h"
#include "coordinator/history/timestamps.h"
#include "tests/sim/cases/said.h"

namespace muster {

using testing::Not;

class Days {
 public:
  using Change = std::function<void(v1::Inputs&)>;

  explicit Days(World built, Retention retention = {})
      : world(std::move(built)), history(folder_.path() / "history.db", History::Access::kWrite) {
    history.set_retention(retention);
  }

  // A run that is not stored.
  v1::Record measure(const std::vector<std::string>& only, const Change& change = {}) {
    now += 3600;
    return simulate(world, only,
                    [&](v1::Record& record) {
                      record.mutable_inputs()->set_run_id(fmt::format("{:016x}", ++runs_));
                      record.mutable_inputs()->set_started(timestamp_of(now));
                      if (change) change(*record.mutable_inputs());
                      history.give_baselines(record);
                    })
        .record;
  }

  v1::Record check(const std::vector<std::string>& only, const Change& change = {}) {
    v1::Record record = measure(only, change);
    history.add(record);
    return record;
  }

  void settle(const std::vector<std::string>& only) {
    for (int run = 0; run < 3; ++run) EXPECT_EQ(check(only).verdict(), v1::READY);
  }

  // Of n0, a minute after the last run, unless the query names nodes.
  v1::NodeStanding standing(const std::vector<std::string>& checks = {}, v1::StandingQuery query = {}) const {
    if (query.nodes().empty()) query.add_nodes()->set_name("n0");
    query.mutable_checks()->Add(checks.begin(), checks.end());
    return history.standings(query, timestamp_of(now + 60)).nodes(0);
  }

  v1::Past past_of(const std::string& node) const {
    v1::HistoryQuery query;
    query.add_nodes(node);
    return history.past(query);
  }

  v1::Fingerprint& facts(unsigned node) { return *world.nodes[node].mutable_fingerprint(); }

 private:
  ScratchDirectory folder_;
  unsigned runs_ = 0;

 public:
  World world;
  History history;
  int64_t now = unix_seconds("2025-03-01T00:00:00Z");
};

inline void at_standard(v1::Inputs& inputs) { inputs.set_level(v1::STANDARD); }

}  // namespace muster
