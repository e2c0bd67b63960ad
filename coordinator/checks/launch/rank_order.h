#pragma once

#include "coordinator/checks/launch/job.h"

namespace muster {

// Gives each launcher its place and first rank, as its mode would.
void order_launchers(LaunchJob& job);

// One row a worker, with the values of its variables. What Paddle draws at random is "*".
v1::Table table_of_ranks(const LaunchJob& job);

// Absent when it is drawn at random.
std::optional<int64_t> worker_port(const Launcher& launcher, int worker);

struct StoreAddress {
  std::string host;
  // 0 when it is drawn at random.
  int port = 0;
};

// Where a launcher's workers would look for the store, were it on `host`.
StoreAddress store_address(const Launcher& launcher, const Launcher& host);

}  // namespace muster
