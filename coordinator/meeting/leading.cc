#include "coordinator/meeting/leading.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <utility>

#include "common/text.h"
#include "coordinator/inputs/host_list.h"
#include "coordinator/meeting/addresses.h"
#include "coordinator/meeting/roll.h"
#include "coordinator/report/text_report.h"

namespace muster {
namespace {

struct Seat {
  const v1::Join* join;
  Line* line;
  std::string address;
};

std::vector<Seat> seats_of(const v1::Join& own, const Gathering& gathering) {
  std::vector<Seat> seats{{&own, nullptr, ""}};
  for (const auto& [arrival, join] : gathering.members) {
    if (!join.brings_agent()) continue;
    if (seats[0].address.empty() || is_loopback_address(seats[0].address)) seats[0].address = arrival.own_address;
    seats.push_back({&join, arrival.line.get(), arrival.peer_address});
  }
  return seats;
}

// A line may list all nodes, so with one for each a large job's record would grow with their square.
void fold_equal_launches(const v1::Launch& usual, size_t nodes, v1::Inputs& inputs) {
  constexpr size_t kMostUnfolded = 64;
  auto& launches = *inputs.mutable_launches();
  if (nodes <= kMostUnfolded || std::cmp_less(launches.size(), nodes)) return;
  const auto text_of = [](v1::Launch launch) {
    launch.clear_node();
    return launch.SerializeAsString();
  };
  const auto is_usual = [&, text = text_of(usual)](const v1::Launch& launch) { return text_of(launch) == text; };
  launches.erase(std::remove_if(launches.begin(), launches.end(), is_usual), launches.end());
  (*launches.Add() = usual).clear_node();
}

std::string objection_among(v1::Verdict verdict, const Joins& joins, const std::vector<std::string>& withdrawn) {
  if (!withdrawn.empty()) return "the check was interrupted on " + fold_host_names(withdrawn);
  for (const auto* join : joins) {
    if (!join->obstacle().empty()) return fmt::format("on {}, {}", join->name(), printable(join->obstacle()));
  }
  const bool strict = std::ranges::any_of(joins, &v1::Join::stops_when_inconclusive);
  return verdict == v1::INCONCLUSIVE && strict ? "--on-inconclusive is stop" : "";
}

// Waits until fewer than `most` of the lines are still sending. False when the time is over.
bool make_room(std::deque<Line*>& sending, size_t most, const Patience& patience) {
  const auto is_done = [](const Line* line) { return line->all_sent() || !line->end().empty(); };
  for (; !patience.over(); sending.front()->receive(Patience::of(0.01))) {
    if (sending.size() >= most) std::erase_if(sending, is_done);
    if (sending.size() < most) return true;
  }
  return false;
}

}  // namespace

LentAgents seat_members(const v1::Join& own, const Gathering& gathering, v1::Inputs& inputs) {
  const auto seats = seats_of(own, gathering);
  Joins joins;
  for (const auto& seat : seats) joins.push_back(seat.join);
  std::vector<std::string> names = member_names(joins);
  names.insert(names.end(), gathering.missing.begin(), gathering.missing.end());
  names = unique_names(names);

  const auto common = common_variables(joins);
  inputs.mutable_env()->Assign(common.begin(), common.end());
  inputs.set_local(names.size() == 1);
  inputs.clear_launches();
  LentAgents lent;
  for (size_t place = 0; place < seats.size(); ++place) {
    const auto& [join, line, address] = seats[place];
    auto& node = lent.agents.emplace_back(LentAgent{.line = line}).node;
    node.set_name(names[place]);
    node.set_address(address);
    node.set_reached_at(address);
    lent.jobs[node.name()] = join->job();
    if (join->has_launch()) (*inputs.add_launches() = join->launch()).set_node(node.name());
  }
  for (size_t place = seats.size(); place < names.size(); ++place) {
    lent.agents.push_back({.node = node_that_never_came(names[place], gathering.evidence)});
    // So that it counts as one of the job's nodes, and the line is not blamed for asking too many.
    if (own.has_launch()) (*inputs.add_launches() = own.launch()).set_node(names[place]);
  }
  fold_equal_launches(own.launch(), names.size(), inputs);
  return lent;
}

v1::Decision decide(v1::Verdict verdict, const std::string& summary, const Joins& joins,
                    const std::vector<std::string>& withdrawn) {
  const std::string objection = objection_among(verdict, joins, withdrawn);
  v1::Decision decision;
  decision.set_verdict(verdict);
  decision.set_summary(objection.empty() ? summary : fmt::format("{}; {}", summary, objection));
  decision.set_start_job(verdict != v1::NOT_READY && objection.empty());
  return decision;
}

std::vector<std::string> withdrawn_members(const Gathering& gathering) {
  std::vector<std::string> names;
  for (const auto& [arrival, join] : gathering.members) {
    if (const auto message = arrival.line->receive(Patience::of(0)); message && message->withdrawn())
      names.push_back(join.name());
  }
  return names;
}

void announce(const v1::Decision& decision, const v1::Record& record, const Gathering& gathering) {
  constexpr double kFarewellSeconds = 2;
  constexpr double kSendingSeconds = 20;
  // The record grows with the members, so only some of its copies are in memory at once.
  constexpr size_t kMostQueuedBytes = size_t{256} << 20U;
  const size_t most_queued = std::max<size_t>(1, kMostQueuedBytes / (record.ByteSizeLong() + 1));
  const auto copying = Patience::of(kSendingSeconds);
  const std::string report = text_report(record, {});
  std::deque<Line*> queued;
  for (const auto& [arrival, join] : gathering.members) {
    v1::LineMessage message;
    *message.mutable_decision() = decision;
    if (join.wants_report()) message.mutable_decision()->set_report(report);
    if (join.wants_record() && make_room(queued, most_queued, copying)) {
      *message.mutable_decision()->mutable_record() = record;
      queued.push_back(&*arrival.line);
    }
    arrival.line->send(message);
  }
  const auto farewell = Patience::of(kFarewellSeconds);
  const auto sending = Patience::of(kSendingSeconds);
  for (const auto& member : gathering.members) {
    Line& line = *member.arrival.line;
    while (line.end().empty() && !(line.all_sent() ? farewell : sending).over()) line.receive(Patience::of(0.01));
  }
}

}  // namespace muster
