#include "coordinator/serve/nodes/roster.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <set>
#include <unordered_map>

#include "common/errors.h"
#include "common/text.h"
#include "coordinator/cli/run_options.h"
#include "coordinator/meeting/addresses.h"
#include "coordinator/run/agent_pool.h"

namespace muster {
namespace {

constexpr double kLookupSeconds = 5;
constexpr double kAnswerSeconds = 3;
// A node whose agent has left the service is listed as untested for this long, and then taken to be retired.
constexpr std::chrono::hours kMissedFor{24};
constexpr const char* kNoSuchAgent = "no agent of the service has this node's name";

}  // namespace

Roster::Roster(const Settings& settings, std::optional<TlsFiles> tls, const std::atomic<bool>& stopping)
    : settings_(settings),
      tls_(std::move(tls)),
      stopping_(stopping),
      source_(settings.one_of({"hosts", "hostfile", "discover"})) {
  // A service has no addresses until its pods are up, so only a list must be good from the start.
  if (source_ == "discover") {
    require_trust({address_setting(settings, "discover", kAgentPort)});
  } else {
    members_ = listed_members(read_hosts());
  }
}

void Roster::require_trust(const std::vector<Host>& hosts) const {
  const auto exposed = std::ranges::find_if_not(hosts, &Host::is_loopback);
  if (!tls_ && exposed != hosts.end()) trust_of(settings_, TlsRole::kServer, &*exposed);
}

std::vector<Host> Roster::read_hosts() const {
  std::vector<Host> hosts;
  if (source_ == "discover") {
    const Host service = address_setting(settings_, "discover", kAgentPort);
    const auto found = resolve_host(service.name, Patience::of(kLookupSeconds, &stopping_));
    for (const auto& address : std::set(found.begin(), found.end())) hosts.push_back({address, service.port});
    if (hosts.empty()) throw InputError(fmt::format("{} has no addresses", service.name));
  } else {
    hosts = hosts_of(settings_);
  }
  require_trust(hosts);
  return hosts;
}

std::vector<Roster::Answer> Roster::ask(const std::vector<std::string>& endpoints) const {
  std::vector<Answer> answers;
  if (endpoints.empty()) return answers;
  AgentPool pool(endpoints, tls_, "roll call", Hold::kPeek);
  for (size_t seat = 0; seat < endpoints.size(); ++seat) pool.dial(seat);
  const auto patience = Patience::of(kAnswerSeconds + static_cast<double>(endpoints.size()) / 500, &stopping_);
  const auto is_open = [](const AgentSeat& seat) { return seat.name.empty() && !seat.absence; };
  while (std::ranges::any_of(pool.seats(), is_open) && !patience.over()) {
    pool.poll();
    // An agent of an earlier release gives a lease to whoever asks.
    for (size_t seat = 0; seat < endpoints.size(); ++seat) {
      if (pool.seats()[seat].leased) pool.hang_up(seat);
    }
  }
  for (const auto& seat : pool.seats()) {
    auto& answer = answers.emplace_back(Answer{.name = seat.name, .boot_id = seat.boot_id});
    if (!seat.name.empty() || (seat.absence && seat.absence->kind() == v1::Absence::BUSY)) continue;
    answer.trouble = "its agent does not answer" + (seat.absence ? ": " + std::string(seat.absence->detail()) : "");
  }
  return answers;
}

void Roster::call_roll(Asking asking) {
  const auto hosts = read_hosts();
  std::vector<std::string> endpoints;
  for (const std::lock_guard lock(mutex_); const auto& host : hosts) {
    const bool needs_name = source_ == "discover" || host.is_ip_address() || host.is_loopback();
    const auto known = answers_.find(host.endpoint());
    const bool is_new = known == answers_.end() || (source_ == "discover" && known->second.name.empty());
    if (asking == Asking::kAll || (needs_name && is_new)) endpoints.push_back(host.endpoint());
  }
  const auto answers = ask(endpoints);

  const std::lock_guard lock(mutex_);
  for (size_t index = 0; index < endpoints.size(); ++index) {
    auto& kept = answers_[endpoints[index]];
    if (answers[index].name.empty()) {
      kept.trouble = answers[index].trouble;
    } else {
      kept = answers[index];
    }
  }
  std::set<std::string> present;
  for (const auto& host : hosts) present.insert(host.endpoint());
  std::erase_if(answers_, [&](const auto& each) { return !present.contains(each.first); });
  members_ = source_ == "discover" ? discovered_members(hosts) : listed_members(hosts);
}

// A scheduler knows a node by its name alone, so the port is left out wherever that is unambiguous.
RosterNodes Roster::listed_members(const std::vector<Host>& hosts) {
  RosterNodes members;
  std::unordered_map<std::string, unsigned> uses;
  for (const auto& host : hosts) {
    const auto found = answers_.find(host.endpoint());
    const Answer answer = found == answers_.end() ? Answer() : found->second;
    const bool by_address = host.is_ip_address() || host.is_loopback();
    const std::string name = !by_address ? host.name : (answer.name.empty() ? host.label() : answer.name);
    members.push_back({name, host.endpoint(), answer.boot_id, answer.trouble});
    ++uses[name];
  }
  for (size_t index = 0; index < hosts.size(); ++index) {
    if (uses[members[index].name] > 1) members[index].name = hosts[index].label();
  }
  return members;
}

// One node can have two addresses: of two families, or of two pods while one replaces the other.
RosterNodes Roster::discovered_members(const std::vector<Host>& hosts) {
  std::map<std::string, RosterNode> by_name;
  for (const auto& host : hosts) {
    const Answer& answer = answers_[host.endpoint()];
    const std::string name = answer.name.empty() ? host.label() : answer.name;
    if (!answer.name.empty()) last_discovered_[name] = Clock::now();
    if (!by_name.contains(name) || !by_name[name].trouble.empty())
      by_name[name] = {name, host.endpoint(), answer.boot_id, answer.trouble};
  }
  std::erase_if(last_discovered_, [](const auto& each) { return Clock::now() - each.second > kMissedFor; });
  for (const auto& [name, time] : last_discovered_) by_name.insert({name, {.name = name, .trouble = kNoSuchAgent}});
  RosterNodes members;
  for (auto& [name, member] : by_name) members.push_back(std::move(member));
  std::ranges::sort(members, [](const RosterNode& a, const RosterNode& b) {
    return ::strverscmp(a.name.c_str(), b.name.c_str()) < 0;
  });
  return members;
}

RosterNodes Roster::members() const {
  const std::lock_guard lock(mutex_);
  return members_;
}

RosterNodes Roster::find(const std::vector<std::string>& lists) const {
  const RosterNodes all = members();
  std::unordered_map<std::string, const RosterNode*> known;
  for (const auto& member : all) known[member.endpoint] = known[member.name] = &member;
  RosterNodes found;
  std::set<std::string> names;
  for (const auto& host : expand_host_list(join(lists, ","))) {
    const auto member = known.find(known.contains(host.label()) ? host.label() : host.endpoint());
    RosterNode next{.name = host.label(), .endpoint = host.endpoint()};
    if (member != known.end()) {
      next = *member->second;
    } else if (source_ == "discover") {
      next = {.name = host.label(), .trouble = kNoSuchAgent};
    } else {
      require_trust({host});
    }
    if (names.insert(next.name).second) found.push_back(std::move(next));
  }
  return found;
}

void Roster::note_boots(const std::map<std::string, std::string>& boot_by_node) {
  const std::lock_guard lock(mutex_);
  for (auto& member : members_) {
    const auto boot = boot_by_node.find(member.name);
    if (boot == boot_by_node.end()) continue;
    member.boot_id = boot->second;
    if (const auto answer = answers_.find(member.endpoint); answer != answers_.end())
      answer->second.boot_id = boot->second;
  }
}

}  // namespace muster
