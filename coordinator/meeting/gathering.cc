#include "coordinator/meeting/gathering.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <random>
#include <tuple>
#include <utility>

#include "common/text.h"
#include "coordinator/inputs/host_list.h"
#include "coordinator/meeting/addresses.h"
#include "coordinator/meeting/roll.h"

namespace muster {
namespace {

// Those that already wait need a moment to notice a leader that came at the very end.
constexpr double kShortestGathering = 2;
// An open quorum waits this long after each arrival.
constexpr double kLingerSeconds = 5;
constexpr double kFirstReminderSeconds = 3;
constexpr double kReminderSeconds = 60;
constexpr double kNoteLookSeconds = 0.5;

class Gatherer {
 public:
  Gatherer(const MeetingPlan& plan, const Invitation& invitation, const v1::Join& own, const Patience& patience,
           const Say& say)
      : plan_(plan), own_(own), say_(say), door_(invitation), patience_(patience) {}

  std::optional<Gathering> gather(const LeaderNote* note) {
    const auto shortest = Patience::of(kShortestGathering, patience_.cancel);
    for (;;) {
      take_arrivals();
      const Quorum quorum = quorum_of(joins());
      if (quorum == Quorum::kFull || (quorum == Quorum::kOpen && linger_.over())) break;
      if (patience_.over() && shortest.over()) break;
      if (note != nullptr && is_deposed(*note)) return std::nullopt;
      warn_of_refusals();
      if (quorum == Quorum::kShort && reminder_.over()) remind();
    }
    Gathering gathering{.missing = missing(), .evidence = evidence(), .patience_ends = patience_.until};
    if (!members_.empty()) await_turn(gathering.turn);
    std::ranges::stable_sort(members_, {}, [](const Member& member) {
      return std::tuple(member.join.rank(), member.join.name().size(), member.join.name());
    });
    gathering.members = std::move(members_);
    return gathering;
  }

 private:
  bool is_deposed(const LeaderNote& note) {
    if (patience_.over() || !note_look_.over()) return false;
    note_look_ = Patience::of(kNoteLookSeconds);
    return note.replaced();
  }

  // One that leaves before the check begins may be started again.
  void take_arrivals() {
    for (auto& arrival : door_.admit()) unannounced_.push_back(std::move(arrival));
    for (auto& arrival : unannounced_) {
      auto message = arrival.line->receive(Patience::of(0));
      if (!message || !message->has_join()) continue;
      message->mutable_join()->set_name(printable(message->join().name()));
      message->mutable_join()->set_host(printable(message->join().host()));
      unseated_.push_back({std::move(arrival), std::move(*message->mutable_join())});
    }
    std::erase_if(unannounced_, [](const Arrival& arrival) { return !arrival.line || !arrival.line->end().empty(); });
    const auto has_left = [](const Member& member) {
      return !member.arrival.line || !member.arrival.line->end().empty();
    };
    std::erase_if(members_, has_left);
    for (auto& member : unseated_) {
      if (!plan_.one_per_node || !has_node_of(member.join)) seat(std::move(member));
    }
    std::erase_if(unseated_, has_left);
  }

  bool has_node_of(const v1::Join& join) const {
    return std::ranges::any_of(joins(), [&](const v1::Join* seated) {
      return seated->name() == join.name() && std::ranges::equal(seated->addresses(), join.addresses());
    });
  }

  void seat(Member member) {
    patience_ = patience_.at_most(std::max(0.0, std::min(member.join.patience_s(), patience_.seconds_left())));
    linger_ = Patience::of(kLingerSeconds);
    members_.push_back(std::move(member));
  }

  // Any user can hold a node's turn, so the wait is bounded.
  void await_turn(NodeTurn& turn) {
    constexpr double kLongestSeconds = 120;
    const auto patience = patience_.at_most(kLongestSeconds);
    std::vector<Line*> lines;
    for (const auto& member : members_) lines.push_back(member.arrival.line.get());
    std::random_device random;
    for (bool told = false; !turn.take_with(lines, patience) && !patience.cancelled();) {
      if (patience.over()) return tell_all("another job's check still runs on these nodes, so rates may read low");
      if (!std::exchange(told, true)) tell_all("waiting for another job's check of these nodes to end");
      patience.at_most(std::uniform_real_distribution(0.1, 0.5)(random)).sit_out();
    }
  }

  void tell_all(const std::string& news) {
    say_(news);
    v1::LineMessage message;
    message.set_waiting(news);
    for (const auto& member : members_) {
      if (!plan_.under_scheduler()) member.arrival.line->send(message);
    }
  }

  Joins joins() const {
    Joins all{&own_};
    for (const auto& member : members_) all.push_back(&member.join);
    return all;
  }

  std::vector<std::string> missing() const {
    const auto lookups = Patience::of(1, patience_.cancel);
    return missing_members(joins(), plan_.roster, [&](const std::string& host) { return resolve_host(host, lookups); });
  }

  std::string evidence() const {
    std::set<std::string> present;
    for (const auto* join : joins()) present.insert(join->name());
    std::string text = fmt::format("{} of {} came: {}", members_.size() + 1, plan_.least,
                                   fold_host_names({present.begin(), present.end()}));
    if (!door_.refused().empty()) text += fmt::format("; {} came with another secret", join(door_.refused(), ", "));
    if (members_.empty() && plan_.elects()) text += "; nodes that share no home folder need --leader";
    if (members_.empty() && !plan_.under_scheduler() && Host{plan_.leader_name}.is_loopback())
      text += fmt::format("; no other node can find {}", plan_.leader_name);
    return text;
  }

  void warn_of_refusals() {
    for (const auto& address : door_.refused()) {
      if (warned_.insert(address).second) {
        say_(fmt::format("{} came with another secret; nodes that share no home folder need the same --secret-file",
                         address));
      }
    }
  }

  void remind() {
    tell_all(fmt::format("waiting for {}, for up to {:.0f} s more ({})", fold_host_names(missing()),
                         patience_.seconds_left(), evidence()));
    reminder_ = Patience::of(kReminderSeconds);
  }

  const MeetingPlan& plan_;
  const v1::Join& own_;
  const Say& say_;
  Door door_;
  Patience patience_;
  Patience linger_ = Patience::of(kLingerSeconds);
  Patience reminder_ = Patience::of(kFirstReminderSeconds);
  Patience note_look_ = Patience::of(kNoteLookSeconds);
  std::vector<Arrival> unannounced_;
  std::vector<Member> unseated_;
  std::vector<Member> members_;
  std::set<std::string> warned_;
};

}  // namespace

std::optional<Gathering> gather(const MeetingPlan& plan, const Invitation& invitation, const v1::Join& own,
                                const LeaderNote* note, const Patience& patience, const Say& say) {
  return Gatherer(plan, invitation, own, patience, say).gather(note);
}

}  // namespace muster
