// Non-blocking TCP, with a deadline on every wait. Sockets close with a reset, so that nothing stays queued.
#pragma once

#include <linux/tcp.h>

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/numbers.h"
#include "common/unique_fd.h"
#include "kernels/runtime/worker.h"
#include "muster/v1/net.pb.h"

namespace muster {

// Listens on a free port of one address, and adds it to `own`. Throws TaskError.
UniqueFd listen_on(const std::string& rail, const std::string& address, v1::Listeners& own);

// This node's name and a fresh token, with no listener yet.
v1::Listeners introduction(const TaskContext& context);

// Those of the whole group, by rank; or those of some ranks, in their order.
std::vector<v1::Listeners> exchange_listeners(TaskContext& context, const v1::Listeners& own,
                                              const std::vector<uint32_t>& only_ranks = {});

// Empty when no connection waits.
UniqueFd accept_connection(int listener);

struct Dialled {
  UniqueFd socket;
  // Why there is no socket.
  std::string error;
};

// Connects from one of this node's addresses, and sends the peer's token.
Dialled dial(const std::string& from, const v1::Listeners::Listener& to, std::string_view token,
             Clock::time_point deadline);

// All of these are false at the deadline, and the last two also when the connection has ended.
bool await(int socket, short events, Clock::time_point deadline);
bool send_all(int socket, std::string_view bytes, Clock::time_point deadline);
bool receive_all(int socket, std::span<char> bytes, Clock::time_point deadline);

// The last call on a socket failed only because it would have had to wait.
bool would_block();

tcp_info info_of(int socket);

}  // namespace muster
