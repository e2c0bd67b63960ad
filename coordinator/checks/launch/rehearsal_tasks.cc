#include <algorithm>
#include <map>
#include <set>
#include <span>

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

}  // namespace

Tasks rehearsal_tasks(const LaunchJob& job) {
  const Launchers hosts = job.store_hosts();
  const std::set<const Launcher*> has_store(hosts.begin(), hosts.end());
  const auto master = std::ranges::find_if(job.launchers, &Launcher::serves_master);
  std::map<std::string, int> on_stack;
  for (const auto& launcher : job.launchers) ++on_stack[launcher.stack];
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
