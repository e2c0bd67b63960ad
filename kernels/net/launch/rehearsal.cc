// Listens where the job would, and calls where it would.
#include <netdb.h>
#include <netinet/in.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <memory>
#include <system_error>

#include "common/ip_address.h"
#include "common/text.h"
#include "kernels/net/launch/calls.h"
#include "kernels/net/launch/port_holder.h"
#include "kernels/net/launch/retests.h"
#include "kernels/net/responder.h"
#include "kernels/net/tcp.h"

namespace muster {
namespace {

// As many as Paddle's launcher tries.
constexpr int kMostTrialBinds = 100;
constexpr size_t kMostPeersOfService = 64;

struct OpenPort {
  UniqueFd socket;
  uint16_t port = 0;
  int error = 0;
};

// With address reuse, like Paddle's servers: a closed connection of an earlier job is in nobody's way.
OpenPort open_port(const std::string& address, int port) {
  const addrinfo hints{.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (::getaddrinfo(address.c_str(), std::to_string(port).c_str(), &hints, &found) != 0) return {.error = EINVAL};
  const std::unique_ptr<addrinfo, decltype(&::freeaddrinfo)> owned(found, ::freeaddrinfo);
  UniqueFd socket(::socket(found->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  const int on = 1;
  if (!socket || ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0)
    throw TaskError::system_call_failed("socket");
  if (::bind(socket.get(), found->ai_addr, found->ai_addrlen) != 0 || ::listen(socket.get(), SOMAXCONN) != 0 ||
      ::getsockname(socket.get(), found->ai_addr, &found->ai_addrlen) != 0)
    return {.error = errno};
  // The port lies in the same place for both families.
  return {std::move(socket), ntohs(reinterpret_cast<const sockaddr_in*>(found->ai_addr)->sin_port)};
}

OpenPort open_first_free(const std::string& address, int first, int last) {
  OpenPort opened;
  for (int tried = 0; tried <= std::min(std::abs(last - first), kMostTrialBinds - 1) && !opened.socket; ++tried)
    opened = open_port(address, first <= last ? first + tried : first - tried);
  return opened;
}

v1::LaunchRehearsal::TakenPort taken_port(const std::string& service, uint16_t port, int error) {
  v1::LaunchRehearsal::TakenPort taken;
  taken.set_service(service);
  taken.set_port(port);
  taken.set_error(lower(std::generic_category().message(error)));
  if (error == EADDRINUSE) {
    const PortHolder holder = find_port_holder(port);
    taken.set_pid(holder.pid);
    taken.set_program(holder.program);
  }
  const int next = std::clamp<int>(port + 1, IPPORT_RESERVED, UINT16_MAX);
  taken.set_free_port(open_first_free("0.0.0.0", next, UINT16_MAX).port);
  return taken;
}

std::vector<UniqueFd> open_offers(const v1::LaunchRehearsalTask& task, v1::Listeners& own,
                                  v1::LaunchRehearsal& result) {
  std::vector<UniqueFd> sockets;
  for (const auto& offer : task.offers()) {
    auto opened = open_first_free(offer.everywhere() ? "0.0.0.0" : offer.address(),
                                  static_cast<int>(offer.first_port()), static_cast<int>(offer.last_port()));
    if (!opened.socket) {
      *result.add_taken_ports() = taken_port(offer.service(), offer.first_port(), opened.error);
      continue;
    }
    auto& listener = *own.add_listeners();
    listener.set_rail(offer.service());
    listener.set_address(offer.address());
    listener.set_port(opened.port);
    sockets.push_back(std::move(opened.socket));
  }
  return sockets;
}

// Nothing calls them, so each is closed at once.
void try_worker_ports(const v1::LaunchRehearsalTask& task, v1::LaunchRehearsal& result) {
  for (const uint32_t port : task.worker_ports()) {
    const OpenPort opened = open_port("0.0.0.0", static_cast<uint16_t>(port));
    if (opened.socket) continue;
    *result.mutable_taken_worker_port() = taken_port("worker", port, opened.error);
    return;
  }
}

// Each node starts with itself and its successors, so that in a large job every node is called by some.
void plan_calls(const v1::LaunchRehearsalTask::Call& wanted, const std::vector<v1::Listeners>& group, size_t rank,
                std::vector<RehearsedCall>& calls) {
  const std::string highest = address_bytes(wanted.highest_address());
  const size_t most = calls.size() + kMostPeersOfService;
  for (size_t step = 0; step < group.size() && calls.size() < most; ++step) {
    const auto& peer = group[(rank + step) % group.size()];
    for (const auto& listener : peer.listeners()) {
      if (listener.rail() != wanted.service() || (!highest.empty() && address_bytes(listener.address()) > highest))
        continue;
      auto& attempt = calls.emplace_back(RehearsedCall{{}, &peer, wanted.proxy_host(), wanted.proxy_port()}).attempt;
      attempt.set_service(wanted.service());
      attempt.set_peer(peer.node());
      attempt.set_address(wanted.address().empty() ? listener.address() : wanted.address());
      attempt.set_port(listener.port());
      attempt.set_through_proxy(!wanted.proxy_host().empty());
    }
  }
}

v1::LaunchRehearsal rehearse_launch(const v1::LaunchRehearsalTask& task, TaskContext& context) {
  v1::LaunchRehearsal result;
  try_worker_ports(task, result);
  auto own = introduction(context);
  const Responder responder(open_offers(task, own, result), own.token());
  const auto group = exchange_listeners(context, own, {task.peer_ranks().begin(), task.peer_ranks().end()});
  const bool large = !task.peer_ranks().empty();

  std::vector<RehearsedCall> calls;
  for (const auto& wanted : task.calls()) plan_calls(wanted, group, large ? 0 : context.task().group().rank(), calls);
  for (const auto& server : task.servers()) {
    auto& attempt = calls.emplace_back().attempt;
    attempt.set_service(server.service());
    attempt.set_address(server.address());
    attempt.set_port(server.port());
  }
  make_calls_with_retests(calls, std::chrono::milliseconds(task.patience_ms()), large, context);
  for (const auto& call : calls) {
    if (call.failed()) *result.add_failed_calls() = call.attempt;
    if (call.peer_ahead_s && call.attempt.peer() == task.clock_node()) result.set_clock_ahead_s(-*call.peer_ahead_s);
  }
  result.set_calls(calls.size() - result.failed_calls_size());
  return result;
}

const TaskHandler kLaunchRehearsalHandler(rehearse_launch);

}  // namespace
}  // namespace muster
