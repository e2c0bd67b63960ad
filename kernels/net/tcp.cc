#include "kernels/net/tcp.h"

#include <netdb.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/random.h>
#include <sys/socket.h>

#include <cerrno>
#include <memory>
#include <system_error>

#include "common/text.h"
#include "kernels/runtime/gather.h"

namespace muster {
namespace {

constexpr size_t kTokenBytes = 16;

using SocketAddress = std::unique_ptr<addrinfo, decltype(&::freeaddrinfo)>;

// Names are never looked up.
SocketAddress socket_address(const std::string& address, uint32_t port) {
  const addrinfo hints{.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int code = ::getaddrinfo(address.c_str(), std::to_string(port).c_str(), &hints, &found); code != 0) {
    throw TaskError::call_failed("getaddrinfo", code, in_quotes(address) + " is no IP address");
  }
  return {found, ::freeaddrinfo};
}

void set_options(int socket) {
  const int on = 1;
  const linger reset{.l_onoff = 1, .l_linger = 0};
  ::setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  ::setsockopt(socket, SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
}

UniqueFd bound_socket(const addrinfo& address) {
  UniqueFd socket(::socket(address.ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!socket) throw TaskError::system_call_failed("socket");
  if (::bind(socket.get(), address.ai_addr, address.ai_addrlen) != 0) throw TaskError::system_call_failed("bind");
  set_options(socket.get());
  return socket;
}

Dialled not_connected(int code) { return {.error = lower(std::generic_category().message(code))}; }

}  // namespace

UniqueFd listen_on(const std::string& rail, const std::string& address, v1::Listeners& own) {
  const auto bound = socket_address(address, 0);
  UniqueFd socket = bound_socket(*bound);
  if (::listen(socket.get(), SOMAXCONN) != 0) throw TaskError::system_call_failed("listen");
  std::array<char, NI_MAXSERV> port{};
  if (::getsockname(socket.get(), bound->ai_addr, &bound->ai_addrlen) != 0 ||
      ::getnameinfo(bound->ai_addr, bound->ai_addrlen, nullptr, 0, port.data(), port.size(), NI_NUMERICSERV) != 0) {
    throw TaskError::system_call_failed("getsockname");
  }
  auto& listener = *own.add_listeners();
  listener.set_rail(rail);
  listener.set_address(address);
  listener.set_port(parse_number<uint16_t>(port.data()).value_or(0));
  return socket;
}

v1::Listeners introduction(const TaskContext& context) {
  v1::Listeners own;
  own.set_node(context.task().node());
  own.mutable_token()->resize(kTokenBytes);
  if (::getrandom(own.mutable_token()->data(), kTokenBytes, 0) != kTokenBytes) {
    throw TaskError::system_call_failed("getrandom");
  }
  return own;
}

std::vector<v1::Listeners> exchange_listeners(TaskContext& context, const v1::Listeners& own,
                                              const std::vector<uint32_t>& only_ranks) {
  const std::string key = "listeners";
  const std::string bytes = own.SerializeAsString();
  std::vector<v1::Listeners> all;
  for (const auto& part : only_ranks.empty() ? context.all_gather(key, bytes) : gather_from(key, bytes, only_ranks)) {
    if (!all.emplace_back().ParseFromString(part)) throw TaskError::unavailable("a peer's addresses cannot be read");
  }
  return all;
}

UniqueFd accept_connection(int listener) {
  UniqueFd socket(::accept4(listener, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (socket) set_options(socket.get());
  return socket;
}

Dialled dial(const std::string& from, const v1::Listeners::Listener& to, std::string_view token,
             Clock::time_point deadline) {
  UniqueFd socket = bound_socket(*socket_address(from, 0));
  const auto peer = socket_address(to.address(), to.port());
  if (::connect(socket.get(), peer->ai_addr, peer->ai_addrlen) != 0 && errno != EINPROGRESS)
    return not_connected(errno);
  if (!await(socket.get(), POLLOUT, deadline)) return {.error = "no answer"};
  int code = 0;
  socklen_t size = sizeof code;
  ::getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &code, &size);
  if (code != 0) return not_connected(code);
  if (!send_all(socket.get(), token, deadline)) return not_connected(ECONNRESET);
  return {.socket = std::move(socket)};
}

bool await(int socket, short events, Clock::time_point deadline) {
  pollfd watched{.fd = socket, .events = events};
  for (;;) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()).count();
    const int ready = ::poll(&watched, 1, static_cast<int>(std::max<long>(left, 0)));
    if (ready >= 0 || errno != EINTR) return ready > 0;
  }
}

bool would_block() { return errno == EAGAIN || errno == EINTR; }

bool send_all(int socket, std::string_view bytes, Clock::time_point deadline) {
  while (!bytes.empty()) {
    const ssize_t sent = ::send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && !(would_block() && await(socket, POLLOUT, deadline))) return false;
    bytes.remove_prefix(std::max<ssize_t>(sent, 0));
  }
  return true;
}

bool receive_all(int socket, std::span<char> bytes, Clock::time_point deadline) {
  while (!bytes.empty()) {
    if (!await(socket, POLLIN, deadline)) return false;
    const ssize_t received = ::recv(socket, bytes.data(), bytes.size(), 0);
    if (received == 0 || (received < 0 && !would_block())) return false;
    bytes = bytes.subspan(std::max<ssize_t>(received, 0));
  }
  return true;
}

tcp_info info_of(int socket) {
  tcp_info info{};
  socklen_t size = sizeof info;
  ::getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &size);
  return info;
}

}  // namespace muster
