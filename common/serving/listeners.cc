#include "common/serving/listeners.h"

#include <fmt/core.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstring>
#include <memory>
#include <set>

#include "common/errors.h"
#include "common/text.h"

namespace muster {
namespace {

[[noreturn]] void refuse_listening(const std::string& listen, int error) {
  const char* cause = error == EADDRINUSE      ? "the port is in use"
                      : error == EADDRNOTAVAIL ? "the address is not this machine's"
                                               : std::strerror(error);
  throw InputError(fmt::format("cannot listen on {}: {}", printable(listen), cause));
}

// Returns 0, or the error.
int add_listener(const addrinfo& address, std::vector<UniqueFd>& listeners) {
  UniqueFd socket(::socket(address.ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!socket) return errno;
  const auto set = [&](int level, int name, int value) {
    ::setsockopt(socket.get(), level, name, &value, sizeof value);
  };
  set(SOL_SOCKET, SO_REUSEADDR, 1);
  set(IPPROTO_TCP, TCP_NODELAY, 1);  // accepted sockets inherit it
  if (address.ai_family == AF_INET6) set(IPPROTO_IPV6, IPV6_V6ONLY, 0);
  if (::bind(socket.get(), address.ai_addr, address.ai_addrlen) != 0 || ::listen(socket.get(), SOMAXCONN) != 0)
    return errno;
  listeners.push_back(std::move(socket));
  return 0;
}

int add_listeners(const std::string& host, const std::string& port, std::vector<UniqueFd>& listeners) {
  const addrinfo wanted{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (::getaddrinfo(host.c_str(), port.c_str(), &wanted, &found) != 0) return EADDRNOTAVAIL;
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> addresses(found, ::freeaddrinfo);
  std::set<std::string> tried;  // /etc/hosts may name an address twice
  int error = 0;
  for (const addrinfo* address = found; address != nullptr && error != EADDRINUSE; address = address->ai_next) {
    if (tried.emplace(reinterpret_cast<const char*>(address->ai_addr), address->ai_addrlen).second)
      error = add_listener(*address, listeners);
  }
  return error;
}

}  // namespace

std::vector<UniqueFd> open_listeners(const std::string& listen) {
  const size_t colon = listen.rfind(':');
  const std::string port = listen.substr(colon + 1);
  std::string host = listen.substr(0, colon);
  if (host.starts_with('[')) host = host.substr(1, host.size() - 2);
  const bool everywhere = host == "0.0.0.0" || host == "::";
  std::vector<UniqueFd> listeners;
  int error = add_listeners(everywhere ? "::" : host, port, listeners);
  if (everywhere && listeners.empty()) error = add_listeners("0.0.0.0", port, listeners);  // a kernel without IPv6
  if (listeners.empty() || error == EADDRINUSE) refuse_listening(listen, error);
  return listeners;
}

}  // namespace muster
