#pragma once

#include <sys/socket.h>
#include <sys/types.h>

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>

namespace muster {

// One end of a TCP connection. IPv4 addresses are mapped into IPv6, as a socket of both families shows them.
struct TcpEnd {
  using Ip = std::array<uint8_t, 16>;

  static TcpEnd from(const sockaddr_storage& address);
  static TcpEnd of_own_end(int socket);
  // From gRPC's "ipv4:10.0.0.7:7341" or "ipv6:%5Bfd00::7%5D:7341". Empty for a Unix socket.
  static std::optional<TcpEnd> of_peer(const std::string& peer);

  bool is_ipv4() const;
  bool is_loopback() const;
  auto operator<=>(const TcpEnd&) const = default;

  Ip ip{};
  uint16_t port = 0;
};

// Stands for a caller on this machine whose socket no longer shows its owner. It is the user nobody.
inline constexpr uid_t kUnknownCaller = 65534;

// The user who owns the `peer` end of a connection. Empty when that end is on another machine, or in another network
// namespace.
std::optional<uid_t> local_owner(const TcpEnd& peer, const TcpEnd& reached);

}  // namespace muster
