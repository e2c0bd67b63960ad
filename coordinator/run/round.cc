#include "coordinator/run/round.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/failure.h"

namespace muster {
namespace {

// When one task of a group fails, the others get this long to give their own account.
constexpr double kGraceSeconds = 0.3;

// A rank that the group lacks has an empty part. No answer is longer than the whole.
std::vector<std::string> parts_of_ranks(const std::vector<std::string>& all, const v1::Excerpt& excerpt) {
  std::vector<std::string> parts;
  for (const uint32_t rank : excerpt.ranks()) {
    if (parts.size() < all.size()) parts.push_back(rank < all.size() ? all[rank] : "");
  }
  return parts;
}

std::vector<std::string> unlike_parts(const std::vector<std::string>& all) {
  const auto other = std::ranges::find_if(all, [&](const std::string& part) { return part != all.front(); });
  return other == all.end() ? std::vector{all.front()} : std::vector{all.front(), *other};
}

}  // namespace

Round::Round(const std::vector<v1::Trial*>& trials, Send send) : send_(std::move(send)), total_(trials.size()) {
  for (auto* trial : trials) {
    const auto& task = trial->task();
    open_[task.id()] = trial;
    ids_by_node_[task.node()].push_back(task.id());
    if (!task.watch()) ++open_work_;
    if (auto* group = group_of(task)) group->members.push_back(trial);
    v1::Command command;
    *command.mutable_task() = task;
    send_(task.node(), command);
  }
  if (open_work_ == 0) stop_watches();
}

Round::GroupState* Round::group_of(const v1::Task& task) {
  return task.has_group() ? &groups_[task.check() + "\n" + task.group().name()] : nullptr;
}

void Round::on_event(const std::string& node, const v1::Event& event, double now_s) {
  const auto found = open_.find(event.has_outcome() ? event.outcome().task_id() : event.contribution().task_id());
  if (found == open_.end() || found->second->task().node() != node) return;
  if (event.has_outcome()) {
    finish(*found->second, event.outcome(), now_s);
  } else {
    contribute(found->second->task(), event);
  }
}

void Round::contribute(const v1::Task& task, const v1::Event& event) {
  GroupState alone{.members = {open_.at(task.id())}};
  GroupState& group = task.has_group() ? *group_of(task) : alone;
  const std::string& key = event.contribution().key();
  if (const auto kept = group.kept.find(key); kept != group.kept.end()) {
    return answer(task, key, parts_of_ranks(kept->second, event.excerpt()));
  }
  auto& given = group.parts[key];
  given[task.group().rank()] = {event.contribution().data(),
                                event.has_excerpt() ? std::optional(event.excerpt()) : std::nullopt};
  if (given.size() < group.members.size()) return;

  std::vector<std::string> all;
  all.reserve(given.size());
  for (auto& [rank, part] : given) all.push_back(std::move(part.data));
  const auto unlike = unlike_parts(all);
  bool looked_up = false;
  for (const auto* member : group.members) {
    const auto& excerpt = given[member->task().group().rank()].excerpt;
    if (excerpt && !excerpt->ranks().empty()) {
      answer(member->task(), key, parts_of_ranks(all, *excerpt));
      looked_up = true;
    } else {
      answer(member->task(), key, excerpt ? unlike : all);
    }
  }
  if (looked_up) group.kept[key] = std::move(all);
  group.parts.erase(key);
}

void Round::answer(const v1::Task& task, const std::string& key, const std::vector<std::string>& parts) {
  v1::Command command;
  command.mutable_gathered()->set_task_id(task.id());
  command.mutable_gathered()->set_key(key);
  command.mutable_gathered()->mutable_parts()->Add(parts.begin(), parts.end());
  send_(task.node(), command);
}

// All of a group run out of time together. If they were waiting at an all-gather, those who came are not at fault.
v1::Failure Round::explain_deadline(const GroupState& group, const v1::Task& task, v1::Failure failure) {
  if (group.parts.empty()) return failure;
  const auto& [key, parts] = *group.parts.begin();
  if (parts.contains(task.group().rank())) {
    return make_failure(v1::Failure::PEER_FAILED, fmt::format("the ranks waited at '{}' for one that never came", key));
  }
  return make_failure(v1::Failure::DEADLINE, fmt::format("its rank never reached '{}', where {} waited; {}", key,
                                                         parts.size(), failure.message()));
}

void Round::finish(v1::Trial& trial, v1::Outcome outcome, double now_s) {
  const auto& task = trial.task();
  if (auto* group = group_of(task); group != nullptr && outcome.has_failure()) {
    const bool late = outcome.failure().kind() == v1::Failure::DEADLINE;
    if (!group->failure_of_the_rest) {
      group->failure_of_the_rest =
          late ? outcome.failure()
               : make_failure(v1::Failure::PEER_FAILED, fmt::format("the rank on {} failed", task.node()));
      doomed_.emplace(now_s + kGraceSeconds, group);
    }
    if (late) *outcome.mutable_failure() = explain_deadline(*group, task, outcome.failure());
  }
  *trial.mutable_outcome() = std::move(outcome);
  trial.set_ended_s(now_s);
  open_.erase(task.id());
  if (!task.watch() && --open_work_ == 0) stop_watches();
}

void Round::cancel(v1::Trial& trial, const v1::Failure& reason, double now_s) {
  v1::Command command;
  command.mutable_cancel()->set_task_id(trial.task().id());
  *command.mutable_cancel()->mutable_reason() = reason;
  send_(trial.task().node(), command);
  finish(trial, failed_outcome(trial.task().id(), reason), now_s);
}

void Round::stop_watches() {
  for (const auto& [id, trial] : open_) {
    v1::Command command;
    command.mutable_stop()->set_task_id(id);
    send_(trial->task().node(), command);
  }
}

void Round::on_node_lost(const std::string& node, double now_s) {
  const auto failure = make_failure(v1::Failure::AGENT_LOST, fmt::format("the agent of {} was lost", node));
  for (const uint32_t id : ids_by_node_[node]) {
    if (const auto found = open_.find(id); found != open_.end())
      finish(*found->second, failed_outcome(id, failure), now_s);
  }
}

void Round::on_time(double now_s) {
  while (!doomed_.empty() && doomed_.begin()->first <= now_s) {
    const GroupState& group = *doomed_.extract(doomed_.begin()).mapped();
    for (auto* member : group.members) {
      if (open_.contains(member->task().id())) cancel(*member, *group.failure_of_the_rest, now_s);
    }
  }
}

void Round::abandon(const std::string& why, double now_s) {
  const auto failure = make_failure(v1::Failure::DEADLINE, why);
  while (!open_.empty()) cancel(*open_.begin()->second, failure, now_s);
}

}  // namespace muster
