// The bandwidth between two nodes, one direction at a time, so that data never queues behind acknowledgements.
#include <poll.h>

#include <future>
#include <optional>

#include "kernels/net/pause_meter.h"
#include "kernels/net/stream.h"
#include "kernels/net/tcp.h"

namespace muster {
namespace {

constexpr std::chrono::milliseconds kFirstCallPatience{250};
constexpr std::chrono::milliseconds kCallsPatience{3000};

using Sockets = std::vector<UniqueFd>;

// A new call gets past a lost SYN sooner than TCP's own second does.
Sockets open_streams(const v1::TransferTask& task, const v1::Listeners& peer) {
  const auto deadline = Clock::now() + kCallsPatience;
  Sockets sockets;
  for (auto patience = kFirstCallPatience; sockets.size() < task.streams() && patience < kCallsPatience;) {
    auto dialled = dial(task.address(), peer.listeners(0), peer.token(), std::min(deadline, Clock::now() + patience));
    if (dialled.socket) {
      sockets.push_back(std::move(dialled.socket));
    } else {
      patience *= 2;
    }
  }
  return sockets;
}

Sockets accept_streams(const v1::TransferTask& task, int listener, const std::string& token) {
  const auto deadline = Clock::now() + kCallsPatience;
  Sockets sockets;
  while (sockets.size() < task.streams() && Clock::now() < deadline && await(listener, POLLIN, deadline)) {
    UniqueFd socket = accept_connection(listener);
    std::string shown(token.size(), '\0');
    if (socket && receive_all(socket.get(), shown, Clock::now() + kCallsPatience / 4) && shown == token) {
      sockets.push_back(std::move(socket));
    }
  }
  return sockets;
}

// Each stream has a thread. Each direction takes half of the task's time.
void run_streams(const Sockets& sockets, StreamReading (*stream)(int, std::chrono::milliseconds),
                 const v1::TransferTask& task, v1::TransferResult& result, v1::Holdup& holdup) {
  if (sockets.size() < task.streams()) holdup.set_idle_s(std::chrono::duration<double>(kCallsPatience).count());
  std::vector<std::future<StreamReading>> threads;
  for (const auto& socket : sockets) {
    threads.push_back(
        std::async(std::launch::async, stream, socket.get(), std::chrono::milliseconds(task.measure_ms())));
  }
  for (auto& thread : threads) {
    const StreamReading reading = thread.get();
    result.set_received_gb_s(result.received_gb_s() + reading.bytes_per_s / kGiga);
    result.set_packets(result.packets() + reading.packets);
    result.set_resent(result.resent() + reading.resent);
    result.set_busiest_thread(std::max(result.busiest_thread(), reading.busy + reading.queued));
    result.set_processors(result.processors() + reading.busy / 2);
    holdup.set_queued_s(std::max(holdup.queued_s(), reading.queued_s));
    holdup.set_idle_s(std::max(holdup.idle_s(), reading.idle_s));
  }
}

v1::TransferResult transfer(const v1::TransferTask& task, TaskContext& context) {
  // It also runs during each exchange, since the peer starts without waiting for this worker to wake.
  std::optional<PauseMeter> meter(std::in_place);
  auto own = introduction(context);
  const UniqueFd listener = listen_on(task.rail(), task.address(), own);
  const auto pair = exchange_listeners(context, own);
  const uint32_t rank = context.task().group().rank();
  if (pair.size() != 2 || rank > 1 || pair[1 - rank].listeners().empty()) {
    throw TaskError::unavailable("a transfer needs a group of two");
  }

  v1::TransferResult result;
  for (const uint32_t sender : {0U, 1U}) {
    if (sender == 1) {
      meter.emplace();
      context.all_gather("turn", "");
    }
    auto& holdup = sender == rank ? *result.mutable_sending() : *result.mutable_receiving();
    if (sender == rank) {
      run_streams(open_streams(task, pair[1 - rank]), send_stream, task, result, holdup);
    } else {
      run_streams(accept_streams(task, listener.get(), own.token()), receive_stream, task, result, holdup);
    }
    const Pauses pauses = meter->finish();
    holdup.set_stood_still_s(pauses.stood_still_s);
    holdup.set_queued_s(std::max(holdup.queued_s(), pauses.queued_s));
  }
  return result;
}

const TaskHandler kTransferHandler(transfer);

}  // namespace
}  // namespace muster
