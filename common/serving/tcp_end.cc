#include "common/serving/tcp_end.h"

#include <fmt/core.h>
#include <netinet/in.h>

#include <algorithm>
#include <cstring>
#include <string_view>

#include "common/files.h"
#include "common/ip_address.h"
#include "common/text.h"

namespace muster {
namespace {

constexpr size_t kIpv4Start = 12;
constexpr TcpEnd::Ip kIpv4Prefix{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xFF, 0xFF};

TcpEnd address_of_bytes(const void* bytes, size_t size, uint16_t port) {
  TcpEnd address{.ip = kIpv4Prefix, .port = port};
  std::memcpy(address.ip.data() + address.ip.size() - size, bytes, size);
  return address;
}

// As /proc/net/tcp prints it: words in the machine's byte order.
std::string in_kernel_notation(const TcpEnd& address, size_t start) {
  std::string text;
  for (size_t at = start; at < address.ip.size(); at += sizeof(uint32_t)) {
    uint32_t word = 0;
    std::memcpy(&word, &address.ip.at(at), sizeof word);
    text += fmt::format("{:08X}", word);
  }
  return fmt::format("{}:{:04X}", text, address.port);
}

std::optional<uid_t> owner_in_table(const char* file, size_t start, const TcpEnd& peer, const TcpEnd& reached) {
  const std::string table = read_system_file(file).value_or("");
  const size_t row =
      table.find(fmt::format(" {} {} ", in_kernel_notation(peer, start), in_kernel_notation(reached, start)));
  if (row == std::string::npos) return std::nullopt;
  // The two ends, state, queues, timer, retransmissions, user, timeout, inode. A closed socket shows root as its user.
  const auto fields = split(std::string_view(table).substr(row, table.find('\n', row) - row));
  const bool established = fields.size() > 8 && fields[2] == "01" && fields[8] != "0";
  return established ? parse_number<uid_t>(fields[6]).value_or(kUnknownCaller) : kUnknownCaller;
}

}  // namespace

TcpEnd TcpEnd::from(const sockaddr_storage& address) {
  if (address.ss_family == AF_INET) {
    const auto& four = reinterpret_cast<const sockaddr_in&>(address);
    return address_of_bytes(&four.sin_addr, sizeof four.sin_addr, ntohs(four.sin_port));
  }
  const auto& six = reinterpret_cast<const sockaddr_in6&>(address);
  return address_of_bytes(&six.sin6_addr, sizeof six.sin6_addr, ntohs(six.sin6_port));
}

TcpEnd TcpEnd::of_own_end(int socket) {
  sockaddr_storage address{};
  socklen_t length = sizeof address;
  ::getsockname(socket, reinterpret_cast<sockaddr*>(&address), &length);
  return from(address);
}

std::optional<TcpEnd> TcpEnd::of_peer(const std::string& peer) {
  if (!peer.starts_with("ipv")) return std::nullopt;
  const size_t colon = peer.rfind(':');
  std::string host = peer.substr(0, colon).substr(peer.find(':') + 1);
  host.erase(0, host.starts_with("%5B") ? 3 : host.find_first_not_of('['));
  const std::string bytes = address_bytes(host.substr(0, host.find_first_of("%]")));
  const auto port = parse_number<uint16_t>(peer.substr(colon + 1));
  if (bytes.empty() || !port) return std::nullopt;
  return address_of_bytes(bytes.data(), bytes.size(), *port);
}

bool TcpEnd::is_ipv4() const { return std::equal(ip.begin(), ip.begin() + kIpv4Start, kIpv4Prefix.begin()); }

bool TcpEnd::is_loopback() const {
  return is_ipv4() ? ip[kIpv4Start] == IN_LOOPBACKNET : std::memcmp(ip.data(), &in6addr_loopback, ip.size()) == 0;
}

std::optional<uid_t> local_owner(const TcpEnd& peer, const TcpEnd& reached) {
  const bool surely_local = peer.is_loopback() || reached.is_loopback() || peer.ip == reached.ip;
  // The kernel lists a table in pieces, and can pass over a row while other sockets come and go.
  for (int tries = surely_local ? 3 : 1; tries > 0; --tries) {
    auto owner = peer.is_ipv4() ? owner_in_table("/proc/self/net/tcp", kIpv4Start, peer, reached) : std::nullopt;
    if (!owner) owner = owner_in_table("/proc/self/net/tcp6", 0, peer, reached);
    if (owner) return owner;
  }
  return surely_local ? std::optional(kUnknownCaller) : std::nullopt;
}

}  // namespace muster
