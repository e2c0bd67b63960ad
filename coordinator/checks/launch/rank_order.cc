#include "coordinator/checks/launch/rank_order.h"

#include <fmt/core.h>

#include <algorithm>
#include <climits>

#include "common/ip_address.h"
#include "common/text.h"

namespace muster {
namespace {

// A node that does not find itself in the list takes the first place, and each assumes that all have its own count.
void order_by_list(LaunchJob& job) {
  for (auto& launcher : job.launchers) {
    const Words& ips = launcher.line.ips;
    const auto entry = std::ranges::find(ips, launcher.own);
    launcher.place = entry == ips.end() ? 0 : static_cast<int>(entry - ips.begin());
    launcher.first_rank = *launcher.place * launcher.workers;
  }
}

void order_by_address(LaunchJob& job) {
  std::multimap<std::string, Launcher*> sorted;
  for (auto& launcher : job.launchers) sorted.emplace(address_bytes(launcher.own), &launcher);
  int place = 0;
  for (const auto& [address, launcher] : sorted) {
    if (sorted.count(address) == 1) launcher->place = place;
    ++place;
  }
}

// The server's key sorts first, and the others' are random.
void order_by_key(LaunchJob& job) {
  const auto server = std::ranges::find_if(job.launchers, &Launcher::serves_master);
  if (server == job.launchers.end() ||
      std::any_of(server + 1, job.launchers.end(), std::mem_fn(&Launcher::serves_master)))
    return;
  for (auto& launcher : job.launchers) {
    if (&launcher == &*server) launcher.place = 0;
    if (&launcher != &*server && job.launchers.size() == 2) launcher.place = 1;
  }
}

void count_ranks(LaunchJob& job) {
  std::map<int, Launcher*> placed;
  for (auto& launcher : job.launchers) {
    if (launcher.place) placed.emplace(*launcher.place, &launcher);
  }
  int rank = 0;
  for (int place = 0; placed.contains(place); rank += placed[place++]->workers) placed[place]->first_rank = rank;
}

std::string worker_endpoint(const Launcher& launcher, int worker) {
  const LaunchLine& line = launcher.line;
  const auto port = worker_port(launcher, worker);
  return fmt::format("{}:{}", line.mode == LaunchLine::Mode::kAddressList ? line.ips[*launcher.place] : launcher.own,
                     port ? std::to_string(*port) : "*");
}

// A lone worker gets the whole list.
std::string worker_devices(const Launcher& launcher, size_t worker) {
  Words places;
  for (const size_t place : launcher.selected) places.push_back(std::to_string(place));
  if (worker >= places.size()) return "-";
  return launcher.workers == 1 ? join(places, ",") : places[worker];
}

std::string store_text(const Launcher& launcher, const Launchers& hosts) {
  if (launcher.line.mode != LaunchLine::Mode::kAddressList && hosts.size() != 1) return "*";
  const auto [host, port] = store_address(launcher, hosts.empty() ? launcher : *hosts.front());
  return fmt::format("{}:{}", host, port == 0 ? "*" : std::to_string(port));
}

void add_rank_rows(const LaunchJob& job, const Launcher& launcher, const Launchers& hosts, v1::Table& table) {
  const bool listed = launcher.line.mode == LaunchLine::Mode::kAddressList;
  const size_t world = listed ? launcher.line.ips.size() * launcher.workers : job.world_of(launcher);
  for (int worker = 0; worker < launcher.workers; ++worker) {
    const v1::Gpu* gpu = launcher.gpu_build ? launcher.gpu_of(worker) : nullptr;
    const Words cells{launcher.first_rank ? std::to_string(*launcher.first_rank + worker) : "*",
                      std::to_string(world),
                      launcher.name(),
                      std::to_string(worker),
                      worker_devices(launcher, worker),
                      gpu != nullptr ? std::to_string(gpu->index()) : "-",
                      launcher.backend,
                      worker_endpoint(launcher, worker),
                      store_text(launcher, job.apart() ? Launchers{&launcher} : hosts)};
    auto& row = *table.add_rows();
    for (const auto& cell : cells) row.add_cells(printable(cell));
  }
}

}  // namespace

void order_launchers(LaunchJob& job) {
  const bool alone = job.apart() || (job.named == 1 && job.all_seen());
  for (auto& launcher : job.launchers) launcher.place = launcher.first_rank = alone ? std::optional(0) : std::nullopt;
  if (job.line().mode == LaunchLine::Mode::kAddressList) {
    order_by_list(job);
    return;
  }
  if (alone) return;
  if (job.line().sort_ip) {
    order_by_address(job);
  } else if (job.line().rank >= 0) {
    for (auto& launcher : job.launchers) launcher.place = launcher.line.rank;
  } else {
    order_by_key(job);
  }
  count_ranks(job);
}

std::optional<int64_t> worker_port(const Launcher& launcher, int worker) {
  const LaunchLine& line = launcher.line;
  if (line.mode == LaunchLine::Mode::kAddressList) return int64_t{line.start_port} + worker;
  const auto fixed = parse_number<uint16_t>(line.variable("FLAGS_FIXED_PORT").value_or(""));
  if (!fixed || launcher.release < PaddleRelease{3, 0}) return std::nullopt;
  return int64_t{*fixed} + line.rank + worker;
}

StoreAddress store_address(const Launcher& launcher, const Launcher& host) {
  const LaunchLine& line = launcher.line;
  const auto torch_host = line.variable("MASTER_ADDR").value_or("");
  const auto torch_port = parse_number<uint16_t>(line.variable("MASTER_PORT").value_or(""));
  if (launcher.release < PaddleRelease{2, 6} && !torch_host.empty() && torch_port) return {torch_host, *torch_port};
  if (line.mode == LaunchLine::Mode::kAddressList) return {line.ips[0], line.start_port};
  return {host.own};
}

v1::Table table_of_ranks(const LaunchJob& job) {
  v1::Table table;
  for (const char* column : {"rank", "world", "node", "local", "device", "GPU", "backend", "endpoint", "store"})
    table.add_columns(column);
  Launchers ordered;
  for (const auto& launcher : job.launchers) ordered.push_back(&launcher);
  std::ranges::stable_sort(ordered, {}, [](const Launcher* each) { return each->place.value_or(INT_MAX); });
  const Launchers hosts = job.store_hosts();
  for (const auto* launcher : ordered) add_rank_rows(job, *launcher, hosts, table);
  return table;
}

}  // namespace muster
