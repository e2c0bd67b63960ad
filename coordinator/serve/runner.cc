#include "coordinator/serve/runner.h"

#include <fmt/core.h>
#include <malloc.h>

#include <algorithm>
#include <unordered_map>

#include "common/errors.h"
#include "coordinator/judge/attendance.h"
#include "coordinator/judge/judge.h"
#include "coordinator/run/agent_fleet.h"
#include "coordinator/run/nodes_in_use.h"
#include "coordinator/serve/options.h"

namespace muster {
namespace {

AgentAddress address_of(const RosterNode& member) {
  AgentAddress address{.label = member.name, .endpoint = member.endpoint};
  if (member.endpoint.empty())
    *address.known.emplace().mutable_absence() = make_absence(v1::Absence::UNREACHABLE, member.trouble);
  return address;
}

std::map<std::string, std::string> boots_in(const v1::Record& record) {
  std::map<std::string, std::string> boots;
  for (const auto& node : record.nodes()) {
    if (node.fingerprint().has_os()) boots[node.name()] = node.fingerprint().os().boot_id();
  }
  return boots;
}

}  // namespace

void Runner::leave_out_busy_nodes(v1::Record& record) {
  const auto is_busy = [&](const v1::Node& node) { return was_skipped_as_busy(record, node); };
  auto& nodes = *record.mutable_nodes();
  for (const auto& node : nodes) {
    if (!is_busy(node)) continue;
    auto& untested = *record.mutable_inputs()->add_untested();
    untested.set_node(node.name());
    untested.set_reason("another run holds it");
  }
  nodes.erase(std::remove_if(nodes.begin(), nodes.end(), is_busy), nodes.end());
  date(*record.mutable_inputs()->mutable_untested());
}

v1::Record Runner::run(const RunOrder& order) {
  FleetOptions options{.tls = tls_, .wait_when_busy = order.wait_when_busy, .interrupt = order.interrupt};
  options.start = order.start.value_or(Clock::now());
  options.background = order.background;
  for (const auto& member : order.nodes) options.agents.push_back(address_of(member));
  v1::Record record;
  *record.mutable_inputs() = order.inputs;
  {
    AgentFleet fleet(options, record, order.observer);
    if (fleet.interrupted()) return record;
    if (order.background) leave_out_busy_nodes(record);
    Engine engine(fleet, record, order.observer);
    engine.take_fingerprints();
    roster_.note_boots(boots_in(record));
    // On a node that the scheduler calls idle, a process is a stray one, and a finding.
    if (!order.background) leave_out_nodes_in_use(record);
    try {
      histories_.use([&](History& history) { history.give_baselines(record); });
    } catch (const InputError& error) {
      serve_log(fmt::format("run {} has no history to go by: {}", record.inputs().run_id(), error.what()));
    }
    engine.run_checks();
    if (fleet.interrupted()) return record;
  }
  judge(record);
  return record;
}

bool Runner::store(v1::Record& record) {
  const std::string id(record.inputs().run_id());
  const std::lock_guard lock(storing_);
  try {
    histories_.use([&](History& history) {
      history.add(record);
      if (!record.inputs().checks().empty()) history.remember(kLatestRunKey, id);
    });
  } catch (const InputError& error) {
    record.add_notes(fmt::format("The server could not store this run: {}.", error.what()));
    serve_log(fmt::format("run {} is not stored: {}", id, error.what()));
    return false;
  }
  serve_log(fmt::format("run {}: {}  {}", id, v1::Verdict_Name(record.verdict()), record.summary()));
  ::malloc_trim(0);  // or each thread that ever ran a large run would keep its memory
  return true;
}

v1::Standings Runner::standings(v1::StandingQuery query) {
  const RosterNodes members = roster_.members();
  std::unordered_map<std::string_view, std::string_view> boots;
  for (const auto& member : members) boots[member.name] = member.boot_id;
  if (query.nodes().empty()) {
    for (const auto& member : members) query.add_nodes()->set_name(member.name);
  }
  for (auto& node : *query.mutable_nodes()) {
    if (node.boot_id().empty()) node.set_boot_id(std::string(boots[node.name()]));
  }
  if (!(query.max_age_s() > 0)) query.set_max_age_s(max_age_s_);
  v1::Standings standings;
  histories_.use([&](History& history) { standings = history.standings(query); });
  return standings;
}

void Runner::date(google::protobuf::RepeatedPtrField<v1::Untested>& untested) {
  if (untested.empty()) return;
  v1::StandingQuery query;
  for (const auto& each : untested) query.add_nodes()->set_name(each.node());
  const v1::Standings known = standings(query);
  for (int index = 0; index < untested.size(); ++index)
    untested[index].set_last_checked(known.nodes(index).last_checked());
}

}  // namespace muster
