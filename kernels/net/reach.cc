// Probes every other node of the group on each rail, while it answers their probes.
#include <algorithm>
#include <atomic>
#include <future>

#include "kernels/net/pause_meter.h"
#include "kernels/net/peer_probe.h"
#include "kernels/net/responder.h"
#include "kernels/net/tcp.h"
#include "kernels/runtime/gather.h"

namespace muster {
namespace {

// A dead peer costs the whole patience, so many wait at once.
constexpr size_t kProbesAtOnce = 128;

std::vector<PeerRoute> routes_on(const v1::RailAddress& rail, const std::vector<v1::Listeners>& group, size_t rank) {
  std::vector<PeerRoute> routes;
  // Each node starts with its successor, so that they do not all call the first at once.
  for (size_t step = 1; step < group.size(); ++step) {
    const auto& peer = group[(rank + step) % group.size()];
    for (const auto& listener : peer.listeners()) {
      if (listener.rail() == rail.rail()) routes.push_back({rail.address(), &peer, &listener});
    }
  }
  return routes;
}

std::vector<PeerReading> probe_all(const std::vector<PeerRoute>& routes, std::chrono::milliseconds patience) {
  std::vector<PeerReading> readings(routes.size());
  std::atomic<size_t> next = 0;
  std::vector<std::future<void>> probes;
  while (probes.size() < std::min(kProbesAtOnce, routes.size())) {
    probes.push_back(std::async(std::launch::async, [&] {
      for (size_t index = next++; index < routes.size(); index = next++) {
        readings[index] = probe_peer(routes[index], patience);
      }
    }));
  }
  for (auto& probe : probes) probe.get();
  return readings;
}

// Adds how far each peer's clock is ahead to `clocks`, and notes the wait for a processor of probes that failed.
v1::RailReach probe_rail(const std::vector<PeerRoute>& routes, std::chrono::milliseconds patience,
                         std::vector<double>& clocks, double& longest_queued_s) {
  const auto readings = probe_all(routes, patience);
  v1::RailReach reach;
  reach.set_peers(routes.size());
  std::vector<double> latencies;
  std::vector<double> packets;
  bool searched = false;
  for (size_t index = 0; index < routes.size(); ++index) {
    const auto& reading = readings[index];
    if (reading.connected) {
      latencies.push_back(reading.round_trip_s / 2);
      clocks.push_back(reading.peer_ahead_s);
    }
    if (reading.full_packet_arrived) {
      packets.push_back(reading.full_packet);
      continue;
    }
    longest_queued_s = std::max(longest_queued_s, reading.queued_s);
    auto& blocked = *reach.add_blocked();
    blocked.set_peer(routes[index].peer->node());
    blocked.set_connected(reading.connected);
    blocked.set_full_packet(reading.full_packet);
    if (!reading.connected) blocked.set_reason(reading.error);
    if (reading.connected && !std::exchange(searched, true)) {
      blocked.set_largest_packet(find_largest_packet(routes[index], reading, patience));
    }
  }
  reach.set_latency_s(median(latencies));
  reach.set_least_latency_s(latencies.empty() ? 0 : std::ranges::min(latencies));
  reach.set_largest_packet(static_cast<uint32_t>(median(packets)));
  return reach;
}

v1::ReachResult reach_peers(const v1::ReachTask& task, TaskContext& context) {
  PauseMeter meter;
  auto own = introduction(context);
  std::vector<UniqueFd> listeners;
  for (const auto& rail : task.rails()) listeners.push_back(listen_on(rail.rail(), rail.address(), own));
  Responder responder(std::move(listeners), own.token());
  const auto group = exchange_listeners(context, own);

  v1::ReachResult result;
  std::vector<double> clocks;
  double longest_queued_s = 0;
  for (const auto& rail : task.rails()) {
    std::vector<double> on_rail;
    auto& reach = *result.add_rails() =
        probe_rail(routes_on(rail, group, context.task().group().rank()), std::chrono::milliseconds(task.patience_ms()),
                   on_rail, longest_queued_s);
    reach.set_rail(rail.rail());
    if (on_rail.size() > clocks.size()) clocks = std::move(on_rail);
  }
  result.set_clock_peers(clocks.size());
  if (clocks.size() > 1) clocks.push_back(0);  // among three, this node and one peer outvote the other
  result.set_clock_ahead_s(-median(clocks));
  gather_agreement("done", "");
  // The scheduler favours a thread as light as the meter's, so those that did the work count their own waits.
  result.set_longest_pause_s(std::max({meter.finish().longest_s, responder.finish(), longest_queued_s}));
  return result;
}

const TaskHandler kReachHandler(reach_peers);

}  // namespace
}  // namespace muster
