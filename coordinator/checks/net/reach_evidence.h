#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "coordinator/checks/net/rails.h"
#include "coordinator/checks/run_view.h"
#include "muster/v1/net.pb.h"

namespace muster {

// Its one probe also gives the evidence of net.mtu, net.latency and net.clock.
inline constexpr std::string_view kReachabilityCheck = "net.reachability";

// Each node's last probe of its peers. A peer that did not answer counts as blocked only if both workers were alive
// and running. Otherwise it counts as not tried.
class ReachEvidence {
 public:
  explicit ReachEvidence(const RunView& run);

  // Each is null where there is none.
  const v1::Trial* trial(const v1::Node& node) const;
  const v1::ReachResult* result(const v1::Node& node) const;
  const v1::RailReach* on_rail(const v1::Node& node, const Rail& rail) const;

  bool any_blocked() const { return any_blocked_; }
  // A probe from or to the node failed while its worker went without a processor.
  bool starved(const v1::Node& node) const { return starved_.contains(node.name()); }
  bool any_starved() const { return !starved_.empty(); }

 private:
  struct Probe {
    const v1::Trial* trial = nullptr;
    std::optional<v1::ReachResult> result;
  };

  void excuse_absent_workers(Probe& probe);

  std::unordered_map<std::string_view, Probe> probes_;
  std::unordered_set<std::string> starved_;
  bool any_blocked_ = false;
};

std::vector<std::string> names_of(const Rail& rail);

// The result for a whole rail, over the nodes that were probed on it. Not measured, where none was.
ResultDraft& add_rail_result(const Rail& rail, const ReachEvidence& evidence, Assessment& out);

// Adds the SKIPPED result of a check that has no rail to look at; false when there is one.
bool skip_without_rails(const RunView& run, const std::vector<Rail>& rails, Assessment& out);

// FAIL on the job's rails, and WARN on others.
inline v1::Status severity_on(const Rail& rail) { return rail.job ? v1::FAIL : v1::WARN; }

}  // namespace muster
