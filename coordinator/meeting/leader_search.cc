#include "coordinator/meeting/leader_search.h"

#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "common/text.h"
#include "coordinator/meeting/addresses.h"
#include "coordinator/meeting/secret.h"

namespace muster {
namespace {

class LeaderSeeker {
 public:
  LeaderSeeker(const MeetingPlan& plan, const Invitation& invitation, v1::Join own, const std::filesystem::path& notes,
               const Patience& patience, const Say& say)
      : plan_(plan), invitation_(invitation), own_(std::move(own)), notes_(notes), patience_(patience), say_(say) {}

  LeaderSearch search() {
    constexpr double kLongestPause = 0.5;
    LeaderSearch found;
    const auto start = Clock::now();
    do {
      const auto addresses = plan_.leads == true ? std::vector<std::string>() : leader_addresses();
      if (take_lead(addresses, found)) return found;
      found.line = knock_at(addresses);
      if (found.line && await_begin(found)) return found;
      found = {};
      if (reminder_.over() && plan_.brings_agent && plan_.most != 0) remind();
      patience_.at_most(std::min(0.03 + seconds_since(start) / 10, kLongestPause)).sit_out();
    } while (!patience_.over());
    found.why_not_found = trouble_;
    return found;
  }

 private:
  bool take_lead(const std::vector<std::string>& addresses, LeaderSearch& found) {
    if (plan_.elects() ? !is_vacant(addresses) : !plan_.leads.value_or(is_this_node(addresses))) return false;
    found.lead = claim_name("muster-lead-" + hex_of(keyed_digest(invitation_.key, "lead").substr(0, 8)));
    if (!found.lead || !uses_notes()) return static_cast<bool>(found.lead);
    if (!plan_.elects()) LeaderNote::remove(notes_, invitation_.tag);
    found.note = LeaderNote::leave(notes_, invitation_.tag, {own_.addresses().begin(), own_.addresses().end()});
    if (!found.note && plan_.elects()) found.lead = UniqueFd();
    return static_cast<bool>(found.lead);
  }

  // A leader that was killed leaves its note. Each member gives it another time, so that few remove it at once.
  bool is_vacant(const std::vector<std::string>& noted) {
    if (noted != noted_ || refused_) {
      std::random_device random;
      noted_ = noted;
      note_trusted_ = Patience::of(std::uniform_real_distribution(3.0, 9.0)(random));
    }
    if (!note_trusted_.over()) return noted.empty();
    LeaderNote::remove(notes_, invitation_.tag);
    noted_.clear();
    note_trusted_ = Patience::of(9);
    return true;
  }

  bool uses_notes() const { return plan_.under_scheduler() || plan_.elects(); }

  std::vector<std::string> leader_addresses() const {
    auto addresses = uses_notes() ? LeaderNote::read(notes_, invitation_.tag) : std::vector<std::string>();
    for (const auto& host : plan_.leader_hosts) {
      if (!addresses.empty() && !socket_address_of(host, 0)) continue;  // a slow resolver need not be asked
      for (auto& address : resolve_host(host, patience_.at_least(1))) {
        if (std::ranges::find(addresses, address) == addresses.end()) addresses.push_back(std::move(address));
      }
    }
    return addresses;
  }

  bool is_this_node(const std::vector<std::string>& addresses) const {
    const auto is_own = [&](const std::string& address) {
      return is_loopback_address(address) || std::ranges::find(own_.addresses(), address) != own_.addresses().end();
    };
    return lower(plan_.leader_name) == lower(own_.host()) || std::ranges::any_of(addresses, is_own);
  }

  std::unique_ptr<Line> knock_at(const std::vector<std::string>& addresses) {
    // The job's port is a last resort, and another program that holds it is left in peace.
    const bool job_port_too = job_port_rest_.over();
    Knock knocked = knock(invitation_, addresses, job_port_too, patience_.cancel);
    if (job_port_too) job_port_rest_ = Patience::of(knocked.job_port_taken ? 30 : knocked.host_answered ? 2 : 0);
    if (knocked.wrong_key && !std::exchange(refused_, true)) {
      trouble_ = "it has another secret; nodes that share no home folder need the same --secret-file";
      reminder_ = Patience::of(0);
    }
    if (!refused_ && !met_) trouble_ = describe_silence(addresses, knocked);
    return std::move(knocked.line);
  }

  std::string describe_silence(const std::vector<std::string>& addresses, const Knock& knocked) const {
    if (addresses.empty() && plan_.leader_hosts.empty())
      return "it left no note in a shared home folder; name it with --leader";
    if (addresses.empty()) return "its name does not resolve";
    if (knocked.handshake_broke) return "it answers, and the TLS handshake breaks off";
    if (knocked.host_answered) return fmt::format("no muster waits for this job at {}", join(addresses, ", "));
    return fmt::format("{} does not answer on port {}: it is down, or a firewall hides it", join(addresses, ", "),
                       invitation_.ports.front());
  }

  bool await_begin(LeaderSearch& found) {
    constexpr double kLeadersDelay = 15;
    v1::LineMessage message;
    own_.set_patience_s(patience_.seconds_left());
    *message.mutable_join() = own_;
    found.line->send(message);
    met_ = true;
    noted_.clear();
    const auto patience = Patience::of(patience_.seconds_left() + kLeadersDelay, patience_.cancel);
    while (const auto news = found.line->receive(patience)) {
      if (news->has_waiting()) say_(printable(news->waiting()));
      if (news->has_turn()) found.turn.answer(news->turn(), *found.line);
      found.begin = news->begin();
      if (news->has_begin()) return true;
    }
    const std::string end = found.line->end();
    trouble_ = end.empty() ? "it came, and never began the check" : fmt::format("it came, and then {}", end);
    reminder_ = Patience::of(0);
    return false;
  }

  void remind() {
    if (patience_.over()) return;
    say_(fmt::format("waiting for the leader, {}, for up to {:.0f} s more ({})", plan_.leader_name,
                     patience_.seconds_left(), trouble_));
    reminder_ = Patience::of(60);
  }

  const MeetingPlan& plan_;
  const Invitation& invitation_;
  v1::Join own_;
  const std::filesystem::path& notes_;
  const Patience& patience_;
  const Say& say_;
  Patience job_port_rest_ = Patience::of(0.5);
  Patience reminder_ = Patience::of(3);
  std::vector<std::string> noted_;
  Patience note_trusted_ = Patience::of(9);
  std::string trouble_;
  bool refused_ = false;
  bool met_ = false;
};

}  // namespace

LeaderSearch find_leader(const MeetingPlan& plan, const Invitation& invitation, v1::Join own,
                         const std::filesystem::path& notes, const Patience& patience, const Say& say) {
  return LeaderSeeker(plan, invitation, std::move(own), notes, patience, say).search();
}

}  // namespace muster
