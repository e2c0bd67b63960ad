#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <utility>

#include "common/install.h"
#include "coordinator/checks/launch/proxy.h"
#include "coordinator/checks/launch/rank_order.h"
#include "coordinator/checks/launch/rehearsed.h"
#include "coordinator/checks/launch/transport.h"

namespace muster {
namespace {

constexpr std::chrono::seconds kRehearsalDeadline{30};

// In a large job each node has many calls to make and to answer.
uint32_t rehearsal_patience_ms(const LaunchJob& job) { return 250 + 5 * std::min<uint32_t>(job.launchers.size(), 64); }

void offer_port(v1::LaunchRehearsalTask& task, const std::string& service, const std::string& address, int first,
                int last) {
  auto& offer = *task.add_offers();
  offer.set_service(service);
  offer.set_address(address);
  offer.set_everywhere(first != 0);
  offer.set_first_port(std::clamp<int>(first, 0, UINT16_MAX));
  offer.set_last_port(std::clamp<int>(last, 0, UINT16_MAX));
}

// A random port may be any of the range, so both of its ends are tried.
void offer_store(const Launcher& launcher, v1::LaunchRehearsalTask& task) {
  constexpr int kRoomForTwo = 8;
  const auto [host, port] = store_address(launcher, launcher);
  const int lowest = port != 0 ? port : std::max(launcher.line.lowest_port, 1);
  const int highest = port != 0 ? port : std::max(launcher.line.highest_port, 1);
  offer_port(task, kStoreService, host, lowest, highest);
  if (highest - lowest >= kRoomForTwo) offer_port(task, kStoreService, host, highest, lowest);
}

void call_master(const Launcher& launcher, v1::LaunchRehearsalTask& task) {
  auto& call = *task.add_calls();
  call.set_service(kMasterService);
  call.set_address(launcher.master_dialled());
  const auto proxy = proxy_to(launcher.line, call.address(), launcher.line.master_port);
  if (!proxy || proxy->scheme != "http" || !launcher.uses_httpx()) return;
  call.set_proxy_host(proxy->host);
  call.set_proxy_port(proxy->port);
}

void rehearse_transport(const Transport& transport, v1::LaunchRehearsalTask& task) {
  // A link-local address means nothing without the caller's interface; the communicator tries those.
  if (transport.address.empty() || transport.address.starts_with("fe80:")) return;
  offer_port(task, transport.library, transport.address, 0, 0);
  auto& call = *task.add_calls();
  call.set_service(transport.library);
  if (transport.library == "gloo") call.set_highest_address(transport.address);
}

// Only where the line fixes them: those that Paddle draws are free.
void name_worker_ports(const Launcher& launcher, v1::LaunchRehearsalTask& task) {
  for (int worker = 0; worker < launcher.workers; ++worker) {
    const int64_t port = worker_port(launcher, worker).value_or(0);
    const auto is_offered = [&](const auto& offer) { return offer.first_port() == port; };
    if (port > 0 && port <= UINT16_MAX && std::ranges::none_of(task.offers(), is_offered)) task.add_worker_ports(port);
  }
}

// Every node's listeners for every other would grow with the square of the job. So each learns those of its
// neighbours and of the servers. Agents of another release may not know that way.
std::vector<uint32_t> peer_ranks(const LaunchJob& job, uint32_t rank, const std::vector<uint32_t>& servers) {
  const auto size = static_cast<uint32_t>(job.launchers.size());
  std::vector<uint32_t> ranks;
  for (uint32_t step = 0; step < kRehearsedPeers / 2; ++step) {
    ranks.insert(ranks.end(), {(rank + step) % size, (rank + size - 1 - step) % size});
  }
  for (const uint32_t server : servers) {
    if (std::ranges::find(ranks, server) == ranks.end()) ranks.push_back(server);
  }
  return ranks;
}

// Empty where every task is to learn all listeners.
std::vector<uint32_t> server_ranks(const LaunchJob& job, const std::set<const Launcher*>& has_store) {
  const auto is_ours = [](const Launcher& each) {
    return each.node->fingerprint().muster_version() == muster_version();
  };
  if (job.launchers.size() <= kRehearsedPeers || job.apart() || !std::ranges::all_of(job.launchers, is_ours)) return {};
  std::vector<uint32_t> ranks;
  bool has_master = false;
  for (uint32_t rank = 0; rank < job.launchers.size(); ++rank) {
    const Launcher& launcher = job.launchers[rank];
    const bool is_master = launcher.serves_master() && !std::exchange(has_master, true);
    if (is_master || (has_store.contains(&launcher) && ranks.size() < kRehearsedPeers)) ranks.push_back(rank);
  }
  return ranks;
}

}  // namespace

Tasks rehearsal_tasks(const LaunchJob& job) {
  const Launchers hosts = job.store_hosts();
  const std::set<const Launcher*> has_store(hosts.begin(), hosts.end());
  const auto master = std::ranges::find_if(job.launchers, &Launcher::serves_master);
  std::map<std::string, int> on_stack;
  for (const auto& launcher : job.launchers) ++on_stack[launcher.stack];
  const auto servers = server_ranks(job, has_store);
  Tasks tasks;
  for (const auto& launcher : job.launchers) {
    const LaunchLine& line = launcher.line;
    v1::LaunchRehearsalTask task;
    task.set_patience_ms(rehearsal_patience_ms(job));
    task.set_clock_node(hosts.front()->name());
    if (master != job.launchers.end()) {
      if (&launcher == &*master) offer_port(task, kMasterService, launcher.own, line.master_port, line.master_port);
      call_master(launcher, task);
    }
    if (line.mode == LaunchLine::Mode::kEtcd) {
      auto& server = *task.add_servers();
      server.set_service(kEtcdService);
      server.set_address(line.master_host);
      server.set_port(line.master_port);
    }
    if (job.world_of(launcher) > 1) {
      if (has_store.contains(&launcher)) offer_store(launcher, task);
      task.add_calls()->set_service(kStoreService);
    }
    // Launchers that share a network stack would find each other's listeners.
    if (job.world_of(launcher) > 1 && on_stack[launcher.stack] == 1) name_worker_ports(launcher, task);
    rehearse_transport(transport_of(job, launcher), task);
    if (!servers.empty()) {
      const auto ranks = peer_ranks(job, tasks.size(), servers);
      task.mutable_peer_ranks()->Add(ranks.begin(), ranks.end());
    }
    tasks.emplace_back(make_task(launcher.name(), task, kRehearsalDeadline)).set_lane("launch");
  }
  form_group(tasks, "job");
  for (auto& task : job.apart() ? std::span(tasks) : std::span<v1::Task>()) {
    task.mutable_group()->set_name(task.node());
    task.mutable_group()->set_rank(0);
    task.mutable_group()->set_size(1);
  }
  return tasks;
}

}  // namespace muster
