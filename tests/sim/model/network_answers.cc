#include <algorithm>

#include "common/numbers.h"
#include "muster/v1/net.pb.h"
#include "muster/v1/rdma.pb.h"
#include "tests/sim/model/answers.h"

namespace muster {
namespace {

// Warm-up, connecting and the exchange through the agents, for one direction.
constexpr double kTransferOverheadS = 0.04;
constexpr double kVerbsOverheadS = 0.05;
constexpr double kSegmentBytes = 1448;

void probe_modelled_peer(const ModelRail& rail, unsigned from, unsigned to, uint32_t mtu, double patience_s,
                         v1::RailReach& reach) {
  const auto is_blocked = [&](unsigned a, unsigned b) {
    const auto path = rail.paths.find({a, b});
    return path != rail.paths.end() && path->second == 0;
  };
  const Port& peer = rail.ports[to];
  const bool silence = peer.silent || rail.ports[from].silent || is_blocked(from, to) || is_blocked(to, from) ||
                       peer.pause_s > 7 * patience_s;
  reach.set_peers(reach.peers() + 1);
  if (!silence && !peer.refuses && (peer.largest_packet == 0 || peer.largest_packet >= mtu)) {
    const double latency = rail.ports[from].latency_s + peer.latency_s;
    reach.set_latency_s(latency);
    reach.set_least_latency_s(reach.least_latency_s() > 0 ? std::min(reach.least_latency_s(), latency) : latency);
    reach.set_largest_packet(mtu);
    return;
  }
  auto& blocked = *reach.add_blocked();
  blocked.set_peer("n" + std::to_string(to));
  blocked.set_connected(!silence && !peer.refuses);
  blocked.set_reason(silence ? "no answer" : "connection refused");
  blocked.set_full_packet(mtu);
  blocked.set_largest_packet(peer.largest_packet);
}

const v1::Interface* working_interface(const World& world, unsigned node, const std::string& name) {
  for (const auto& each : world.nodes[node].fingerprint().interfaces()) {
    if (each.name() == name && each.up() && each.addresses_size() > 0) return &each;
  }
  return nullptr;
}

v1::Outcome modelled_reach(const Model& model, const v1::ReachTask& spec, const v1::Task& task) {
  const unsigned node = index_of(task.node());
  const auto& group = model.traffic.group_of(task);
  v1::ReachResult result;
  double seconds = 0.05;
  for (const auto& rail : spec.rails()) {
    auto& reach = *result.add_rails();
    reach.set_rail(rail.rail());
    for (const unsigned peer : group) {
      const auto* interface = working_interface(model.world, peer, rail.rail());
      if (peer == node || interface == nullptr) continue;
      probe_modelled_peer(model.world.rails[ethernet_rail(rail.rail())], node, peer, interface->mtu(),
                          spec.patience_ms() / 1e3, reach);
    }
    seconds += reach.blocked().empty() ? 0.02 : 7 * spec.patience_ms() / 1e3;
  }
  std::vector<double> clocks;
  for (const unsigned peer : group) {
    if (peer != node || group.size() > 2) clocks.push_back(model.world.clocks_ahead_s[peer]);
  }
  result.set_longest_pause_s(model.world.rails[0].ports[node].pause_s);
  result.set_clock_peers(group.size() - 1);
  result.set_clock_ahead_s(model.world.clocks_ahead_s[node] - median(clocks));
  return succeeded(result, seconds);
}

v1::Outcome modelled_transfer(const Model& model, const v1::TransferTask& spec, const v1::Task& task) {
  const unsigned rank = task.group().rank();
  const ModelRail& rail = model.world.rails[ethernet_rail(spec.rail())];
  const Port& partner = rail.ports[model.traffic.group_of(task)[1 - rank]];
  const double sent = model.traffic.arriving(task, 1 - rank);
  const double loss = partner.loss + (sent < rail.gb_s / 2 ? rail.congestion_loss : 0);
  v1::TransferResult result;
  const auto starved = [&](const Port& port) { return task.round() < port.starved_rounds ? port.starved : 0; };
  const double own = starved(rail.ports[index_of(task.node())]);
  result.set_received_gb_s(model.traffic.arriving(task, rank) * (1 - std::max(own, starved(partner))));
  if (own > 0) {
    result.mutable_sending()->set_stood_still_s(own * spec.measure_ms() / 1e3);
    *result.mutable_receiving() = result.sending();
  }
  result.set_packets(sent * kGiga * spec.measure_ms() / 1e3 / kSegmentBytes);
  result.set_resent(result.packets() * loss * model.world.uniform(0.6, 1.4));
  result.set_busiest_thread(0.3);
  result.set_processors(0.3 * spec.streams());
  return succeeded(result, 2 * (spec.measure_ms() / 1e3 + kTransferOverheadS));
}

v1::Outcome modelled_verbs(const Model& model, const v1::VerbsTask& spec, const v1::Task& task) {
  // To itself, a port writes without touching its cable.
  const double rate = task.has_group() ? model.traffic.arriving(task, 1 - task.group().rank())
                                       : model.world.rails.back().gb_s * model.world.reading();
  v1::VerbsReport report;
  report.set_seconds(spec.measure_ms() / 1e3);
  report.set_bytes(rate * kGiga * report.seconds());
  report.set_mtu(4096);
  return succeeded(report, (task.has_group() ? 2 : 1) * report.seconds() + kVerbsOverheadS);
}

v1::Outcome modelled_rdma_ports(const Model& model, const v1::ReadRdmaPortsTask& /*spec*/, const v1::Task& task) {
  v1::Fingerprint part;
  *part.mutable_rdma_ports() = model.world.nodes[index_of(task.node())].fingerprint().rdma_ports();
  return succeeded(part, 0.05);
}

v1::Outcome modelled_ethernet_ports(const Model& /*model*/, const v1::ReadEthernetPortsTask& /*spec*/,
                                    const v1::Task& /*task*/) {
  return succeeded(v1::Fingerprint());
}

v1::Outcome modelled_lock_limit(const Model& /*model*/, const v1::ReadLockLimitTask& /*spec*/,
                                const v1::Task& /*task*/) {
  return succeeded(v1::LockLimit());
}

}  // namespace

void answer_for_network(const Model& model) {
  model.answer(modelled_reach);
  model.answer(modelled_transfer);
  model.answer(modelled_verbs);
  model.answer(modelled_rdma_ports);
  model.answer(modelled_ethernet_ports);
  model.answer(modelled_lock_limit);
}

}  // namespace muster
