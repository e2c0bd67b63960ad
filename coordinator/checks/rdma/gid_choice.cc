#include "coordinator/checks/rdma/gid_choice.h"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <utility>

#include "common/text.h"
#include "coordinator/checks/net/nccl_settings.h"

namespace muster {
namespace {

// NCCL looks for a routable entry since 2.21. Before that it takes entry 0.
bool nccl_searches_gids(const v1::Node& node) {
  for (const auto& library : node.fingerprint().libraries()) {
    const auto parts = split(library.version(), ".");
    if (library.name() != "nccl" || parts.size() < 2) continue;
    return std::pair(parse_number<int>(parts[0]).value_or(2), parse_number<int>(parts[1]).value_or(21)) >=
           std::pair(2, 21);
  }
  return true;
}

// NCCL ignores a range that it cannot read.
bool is_in_range(const v1::Gid& gid, const std::string& range) {
  const auto parts = split(range, "/");
  if (parts.size() != 2) return true;
  const unsigned bits = parse_number<unsigned>(parts[1]).value_or(0) + (is_ipv4(gid) ? 96 : 0);
  std::array<uint8_t, 16> base{};
  std::array<uint8_t, 16> address{};
  if (bits > 128 || ::inet_pton(AF_INET6, ((is_ipv4(gid) ? "::ffff:" : "") + parts[0]).c_str(), base.data()) != 1 ||
      ::inet_pton(AF_INET6, gid.gid().c_str(), address.data()) != 1) {
    return true;
  }
  for (unsigned bit = 0; bit < bits; ++bit) {
    if (((base.at(bit / 8) ^ address.at(bit / 8)) & (0x80U >> (bit % 8))) != 0) return false;
  }
  return true;
}

// NCCL looks at one family of addresses only, and stays at entry 0 when it finds none.
unsigned searched_gid_index(const RunView& run, const v1::Node& node, const v1::RdmaPort& port) {
  const bool wants_ipv4 = nccl_setting(run, node, "NCCL_IB_ADDR_FAMILY") != "AF_INET6";
  const bool wants_v2 = nccl_number(run, node, "NCCL_IB_ROCE_VERSION_NUM") != 1;
  const std::string range = nccl_setting(run, node, "NCCL_IB_ADDR_RANGE").value_or("");
  std::optional<unsigned> other_version;
  for (const auto& gid : port.gids()) {
    if (is_ipv4(gid) != wants_ipv4 || gid.gid().starts_with("fe80:") || !is_in_range(gid, range)) continue;
    if ((gid.type() == "RoCE v2") == wants_v2) return gid.index();
    if (wants_ipv4 && !other_version) other_version = gid.index();
  }
  return other_version.value_or(0);
}

}  // namespace

std::optional<unsigned> job_gid_index(const RunView& run, const v1::Node& node) {
  const int64_t index = nccl_number(run, node, "NCCL_IB_GID_INDEX").value_or(-1);
  return index >= 0 ? std::optional<unsigned>(index) : std::nullopt;
}

bool is_ipv4(const v1::Gid& gid) { return gid.gid().starts_with("0000:0000:0000:0000:0000:ffff:"); }

bool is_routable(const v1::Gid& gid) { return gid.type() == "RoCE v2" && !gid.gid().starts_with("fe80:"); }

const v1::Gid* routable_gid(const v1::RdmaPort& port) {
  const v1::Gid* found = nullptr;
  for (const auto& gid : port.gids()) {
    if (!is_routable(gid)) continue;
    if (is_ipv4(gid)) return &gid;
    if (found == nullptr) found = &gid;
  }
  return found;
}

unsigned chosen_gid_index(const RunView& run, const v1::Node& node, const v1::RdmaPort& port) {
  if (const auto index = job_gid_index(run, node)) return *index;
  return nccl_searches_gids(node) ? searched_gid_index(run, node, port) : 0;
}

const v1::Gid* gid_at(const v1::RdmaPort& port, unsigned index) {
  const auto found =
      std::find_if(port.gids().begin(), port.gids().end(), [&](const v1::Gid& gid) { return gid.index() == index; });
  return found == port.gids().end() ? nullptr : &*found;
}

}  // namespace muster
