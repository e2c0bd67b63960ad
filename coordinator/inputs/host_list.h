// Host lists in Slurm's notation: gpu[01-16],10.0.0.7:7400,[fd00::7]:7341
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

namespace muster {

inline constexpr uint16_t kAgentPort = 7341;
inline constexpr size_t kMaxHosts = 65536;

struct Host {
  std::string name;
  uint16_t port = kAgentPort;

  // As a user would write it: with the port only where it is not the usual one.
  std::string label() const;
  // As gRPC dials it.
  std::string endpoint() const;
  bool is_ip_address() const;
  bool is_loopback() const;
};

// Splits at commas, semicolons and spaces outside brackets.
std::vector<std::string> split_host_list(std::string_view list);

// All of these throw InputError with the part at fault.

// NAME, NAME:PORT, IPV6 or [IPV6]:PORT.
Host parse_host(std::string_view text);

// Expands patterns into hosts, in order, each once, and at most kMaxHosts.
class HostCollector {
 public:
  void add(const std::string& pattern);
  const std::vector<Host>& hosts() const { return hosts_; }

 private:
  std::vector<Host> hosts_;
  std::unordered_set<std::string> seen_patterns_;
  std::unordered_set<std::string> seen_hosts_;
  size_t expanded_ = 0;
};

std::vector<Host> expand_host_list(std::string_view list);
std::vector<std::string> expand_host_names(std::string_view list);

// The inverse: the shortest common form, sorted.
std::string fold_host_names(const std::vector<std::string>& names);
// Their number where that form is long. A finding is copied for each of its nodes, so its text must not list them all.
std::string fold_or_count_hosts(const std::vector<std::string>& names);

// The nodes that a row of a policy is for, in any letter case; with no list, all.
class NodeFilter {
 public:
  explicit NodeFilter(std::string_view list);
  bool admits(std::string_view node) const;

 private:
  std::unordered_set<std::string> names_;
};

}  // namespace muster
