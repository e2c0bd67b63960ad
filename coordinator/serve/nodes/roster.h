#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "common/numbers.h"
#include "common/tls_files.h"
#include "coordinator/cli/settings.h"
#include "coordinator/inputs/host_list.h"

namespace muster {

struct RosterNode {
  std::string name;
  // Empty when no agent is known for the name.
  std::string endpoint;
  std::string boot_id;
  // Why its agent gave no answer at the last roll call. Empty if it did.
  std::string trouble;
};

using RosterNodes = std::vector<RosterNode>;

// The server's nodes: those of --hosts or --hostfile, or the agents behind --discover. Any thread may call it.
class Roster {
 public:
  enum class Asking { kAll, kNewcomers };

  // Throws InputError. The settings and the flag must outlive it.
  Roster(const Settings& settings, std::optional<TlsFiles> tls, const std::atomic<bool>& stopping);

  bool has_source() const { return !source_.empty(); }

  // Reads the list or resolves the name again, and asks agents for their names and boots, which takes no lease.
  // Throws InputError, and then keeps the nodes that it had.
  void call_roll(Asking asking);

  RosterNodes members() const;
  // One for each host of the lists. One that is no member is dialled by its name, unless nodes are discovered.
  RosterNodes find(const std::vector<std::string>& lists) const;

  // A run has newer word than the last roll call.
  void note_boots(const std::map<std::string, std::string>& boot_by_node);

 private:
  struct Answer {
    std::string name;
    std::string boot_id;
    std::string trouble;
  };

  std::vector<Host> read_hosts() const;
  void require_trust(const std::vector<Host>& hosts) const;
  std::vector<Answer> ask(const std::vector<std::string>& endpoints) const;
  RosterNodes listed_members(const std::vector<Host>& hosts);
  RosterNodes discovered_members(const std::vector<Host>& hosts);

  const Settings& settings_;
  const std::optional<TlsFiles> tls_;
  const std::atomic<bool>& stopping_;
  const std::string source_;

  mutable std::mutex mutex_;
  std::map<std::string, Answer> answers_;  // by endpoint
  std::map<std::string, Clock::time_point> last_discovered_;
  RosterNodes members_;
};

}  // namespace muster
