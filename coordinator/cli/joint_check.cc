#include "coordinator/cli/joint_check.h"

#include <fmt/core.h>

#include <cstdio>
#include <cstdlib>

#include "common/errors.h"
#include "common/text.h"
#include "coordinator/cli/live_run.h"
#include "coordinator/cli/meeting_options.h"
#include "coordinator/cli/process_setup.h"
#include "coordinator/cli/run_history.h"
#include "coordinator/judge/judge.h"
#include "coordinator/meeting/addresses.h"
#include "coordinator/meeting/assembly.h"
#include "coordinator/meeting/attending.h"
#include "coordinator/meeting/leading.h"
#include "coordinator/meeting/roll.h"
#include "coordinator/meeting/secret.h"

namespace muster {
namespace {

void tell_user(const std::string& line) { std::fprintf(stderr, "muster: %s\n", line.c_str()); }

v1::Join join_of(const Settings& settings, const MeetingPlan& plan, const v1::Inputs& inputs) {
  v1::Join join;
  join.set_host(own_host_name());
  join.set_name(printable(trim(settings.text("name").value_or(plan.name.empty() ? join.host() : plan.name))));
  for (const auto& address : own_addresses()) join.add_addresses(address);
  if (plan.rank) join.set_rank(*plan.rank);
  join.set_least(plan.least);
  join.set_most(plan.most);
  *join.mutable_job() = inputs.job();
  *join.mutable_env() = inputs.env();
  if (const auto* launch = launch_of(inputs, join.name())) *join.mutable_launch() = *launch;
  join.set_brings_agent(plan.brings_agent || join.has_launch());  // to Paddle, each launcher is a node
  return join;
}

}  // namespace

JointCheck::JointCheck(const Settings& settings, const Services& services, v1::Inputs inputs,
                       std::optional<MeetingPlan> plan, const Terms& terms)
    : settings_(settings),
      services_(services),
      inputs_(std::move(inputs)),
      plan_(std::move(plan)),
      terms_(terms),
      delivery_(settings, Delivery::Of::kJudgedRun),
      own_(join_of(settings, plan_.value_or(MeetingPlan()), inputs_)) {
  if (const auto path = settings.text("secret-file")) secret_ = read_secret_file(*path);
  inputs_.set_within_job(true);
  own_.set_stops_when_inconclusive(terms.stops_when_inconclusive);
  own_.set_obstacle(terms.obstacle);
  // The record is large, so a member that only prints gets the text.
  const bool needs_record = settings.has("format") || settings.has("record");
  own_.set_wants_record(speaks() && needs_record);
  own_.set_wants_report(speaks() && !needs_record);
}

v1::Decision JointCheck::run() {
  interrupt_ = catch_interrupts();
  // Variables that differ between the nodes reach the workers through their agent's own.
  for (const auto& variable : own_.env()) ::setenv(variable.name().c_str(), variable.value().c_str(), 1);
  try {
    return plan_ ? meet(*plan_) : lead({});
  } catch (const std::exception& error) {
    return inconclusive(error.what());
  }
}

v1::Decision JointCheck::inconclusive(const std::string& why) const {
  tell_user(why);
  return decide(v1::INCONCLUSIVE, "the check did not reach its end", {&own_},
                interrupted() ? std::vector{own_.name()} : std::vector<std::string>());
}

v1::Decision JointCheck::meet(const MeetingPlan& plan) {
  const std::string secret = secret_ ? *secret_ : secret_in(own_folder());
  allow_many_sockets();
  Assembly assembly =
      assemble({.plan = plan, .secret = secret, .own = own_, .notes = own_folder(), .shares_notes = !secret_},
               Patience::of(terms_.join_seconds, interrupt_), tell_user);
  if (assembly.found.line) return follow(std::move(assembly.found));
  if (interrupted())
    return inconclusive(
        fmt::format("interrupted while waiting for {}", assembly.gathering ? "the other nodes" : "the leader"));
  if (assembly.gathering) return lead(*assembly.gathering);
  return plan.most == 0 ? lead({}) : miss_leader(plan.leader_name, assembly.found.why_not_found);
}

v1::Decision JointCheck::lead(const Gathering& gathering) {
  v1::Inputs inputs = inputs_;
  LentAgents lent = seat_members(own_, gathering, inputs);
  if (terms_.joining_counts) {  // from the first member's start, which may have been before the leader's
    const auto joining =
        std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(terms_.join_seconds));
    lent.start = std::min(start_, gathering.patience_ends - joining);
  }
  Joins joins{&own_};
  v1::LineMessage begin;
  begin.mutable_begin()->set_timeout_s(inputs.timeout_s());
  for (const auto& [arrival, join] : gathering.members) {
    joins.push_back(&join);
    if (!join.brings_agent()) arrival.line->send(begin);
  }

  // A job is not held up by its history.
  RunHistory history(settings_, tell_user);
  v1::Record record = [&] {
    const auto save = [&](const v1::Record& so_far) { delivery_.save_progress(so_far); };
    LiveRun live(settings_, services_, std::move(inputs), save, lent);
    history.give_baselines(live.record());
    live.engine().run_checks();
    return live.finish();
  }();
  judge(record);
  history.keep(record);
  auto withdrawn = withdrawn_members(gathering);
  if (interrupted()) withdrawn.push_back(own_.name());
  v1::Decision decision = decide(record.verdict(), record.summary(), joins, withdrawn);
  deliver(record);  // first, since a scheduler may end all tasks when one exits
  announce(decision, record, gathering);
  return decision;
}

v1::Decision JointCheck::follow(LeaderSearch found) {
  const StartAgent start_agent = [&](const std::string& listen) { return services_.start_agent(listen, own_.name()); };
  auto decision = attend(*found.line, found.begin, own_.brings_agent() ? start_agent : StartAgent(), interrupt_);
  if (!decision) {
    const std::string end = found.line->end();
    return inconclusive(interrupted() ? "interrupted during the check"
                                      : fmt::format("the leader, {}, was lost during the check: {}", plan_->leader_name,
                                                    end.empty() ? "it gave no verdict in time" : end));
  }
  found.line.reset();
  if (own_.wants_record() && !decision->has_record())
    tell_user(
        fmt::format("the record could not be sent to every node in time; the leader, {}, has it", plan_->leader_name));
  try {
    if (decision->has_record()) deliver(decision->record());
    if (!decision->report().empty()) delivery_.write(decision->report());
  } catch (const InputError& error) {
    tell_user(error.what());
  }
  return std::move(*decision);
}

// It does not check itself alone, which could give it another verdict than its peers'.
v1::Decision JointCheck::miss_leader(const std::string& name, const std::string& why) {
  v1::Record record;
  *record.mutable_inputs() = inputs_;
  record.mutable_inputs()->set_local(false);
  *record.add_nodes() = node_that_never_came(name, fmt::format("{} looked for it as the leader: {}", own_.name(), why));
  record.mutable_evidence()->set_seconds(seconds_since(start_));
  record.mutable_evidence()->set_complete(true);
  judge(record);
  if (speaks()) {
    deliver(record);
  } else if (own_.brings_agent()) {
    tell_user(fmt::format("{} did not find the leader, {}: {}", own_.name(), name, why));
  }
  return decide(record.verdict(), fmt::format("the leader, {}, never came", name), {&own_}, {});
}

// A full disk on one node must not give it another decision than the rest have.
void JointCheck::deliver(const v1::Record& record) const {
  try {
    delivery_.deliver(record);
  } catch (const InputError& error) {
    tell_user(error.what());
  }
}

int check_within_job(const Settings& settings, const Services& services, v1::Inputs inputs, MeetingPlan plan) {
  const bool within_timeout = settings.has("timeout") && !settings.has("join-timeout");
  const JointCheck::Terms terms{.join_seconds = within_timeout
                                                    ? (inputs.timeout_s() - inputs.soak_s()) / 2
                                                    : settings.seconds("join-timeout").value_or(kUsualJoinSeconds),
                                .joining_counts = within_timeout};
  return exit_code_for(JointCheck(settings, services, std::move(inputs), std::move(plan), terms).run().verdict());
}

}  // namespace muster
