#include "coordinator/checks/net/reach_evidence.h"

#include <algorithm>

namespace muster {

ReachEvidence::ReachEvidence(const RunView& run) : probes_(run.nodes().size()) {
  for (const auto* trial : run.trials(kReachabilityCheck)) {
    probes_[trial->task().node()] = {trial, result_of<v1::ReachResult>(*trial)};
  }
  for (auto& [node, probe] : probes_) excuse_absent_workers(probe);
}

void ReachEvidence::excuse_absent_workers(Probe& probe) {
  if (!probe.result) return;
  const auto& task = probe.trial->task();
  // The last attempt waits four times as long, so a shorter pause cannot be why it failed.
  const auto paused = [&](const Probe& end) {
    const double patience_s = spec_of<v1::ReachTask>(*probe.trial).value_or(v1::ReachTask()).patience_ms() / 1e3;
    if (end.result->longest_pause_s() <= patience_s) return false;
    starved_.insert(end.trial->task().node());
    return true;
  };
  const auto excused = [&](const v1::BlockedPeer& blocked) {
    const auto peer = probes_.find(blocked.peer());
    if (peer == probes_.end()) return false;
    if (!peer->second.result || peer->second.trial->task().round() != task.round()) return true;
    return paused(peer->second) || paused(probe);
  };
  for (auto& rail : *probe.result->mutable_rails()) {
    auto& blocked = *rail.mutable_blocked();
    const int before = blocked.size();
    blocked.erase(std::remove_if(blocked.begin(), blocked.end(), excused), blocked.end());
    rail.set_peers(rail.peers() - std::min<uint32_t>(rail.peers(), before - blocked.size()));
    any_blocked_ = any_blocked_ || !blocked.empty();
  }
}

const v1::Trial* ReachEvidence::trial(const v1::Node& node) const {
  const auto found = probes_.find(node.name());
  return found == probes_.end() ? nullptr : found->second.trial;
}

const v1::ReachResult* ReachEvidence::result(const v1::Node& node) const {
  const auto found = probes_.find(node.name());
  if (found == probes_.end()) return nullptr;
  const auto& result = found->second.result;
  return result ? &*result : nullptr;
}

const v1::RailReach* ReachEvidence::on_rail(const v1::Node& node, const Rail& rail) const {
  const auto* all = result(node);
  if (all == nullptr) return nullptr;
  const auto found = std::ranges::find_if(all->rails(), [&](const auto& each) { return each.rail() == rail.name; });
  return found == all->rails().end() || found->peers() == 0 ? nullptr : &*found;
}

std::vector<std::string> names_of(const Rail& rail) {
  std::vector<std::string> names;
  names.reserve(rail.ends.size());
  for (const auto& end : rail.ends) names.push_back(end.node->name());
  return names;
}

ResultDraft& add_rail_result(const Rail& rail, const ReachEvidence& evidence, Assessment& out) {
  std::vector<std::string> probed;
  for (const auto& end : rail.ends) {
    if (evidence.on_rail(*end.node, rail) != nullptr) probed.push_back(end.node->name());
  }
  auto& result = out.add(probed.empty() ? names_of(rail) : probed, {.component = rail.name});
  if (probed.empty() && rail.job) result.not_measured("no two nodes could be probed");
  if (probed.empty() && !rail.job) result.skip("no two nodes could be probed");
  if (!rail.job) result.note("not one of the job's rails");
  return result;
}

bool skip_without_rails(const RunView& run, const std::vector<Rail>& rails, Assessment& out) {
  if (!rails.empty()) return false;
  out.add(names_of(run.nodes())).skip(run.nodes().size() < 2 ? "one node" : "the nodes share no IP network");
  return true;
}

}  // namespace muster
