#include "agent/session.h"

#include <fmt/core.h>

#include <stdexcept>

#include "agent/cxx_runtime.h"
#include "agent/job_python.h"
#include "agent/task_rules.h"
#include "agent/worker_program.h"
#include "common/failure.h"
#include "common/text.h"

namespace muster {
namespace {

constexpr size_t kMostLanes = 1024;

Environment variables_of(const v1::Task& task) {
  Environment variables;
  for (const auto& variable : task.env()) variables[variable.name()] = variable.value();
  if (!task.gpus().empty()) variables["CUDA_VISIBLE_DEVICES"] = join(task.gpus(), ",");
  return variables;
}

}  // namespace

Session::~Session() {
  for (auto& [key, lane] : lanes_) lane->close();
}

void Session::handle(const v1::Command& command) {
  v1::ToWorker message;
  switch (command.kind_case()) {
    case v1::Command::kHeartbeat: {
      v1::Event answer;
      answer.mutable_heartbeat();
      emit_(answer);
      break;
    }
    case v1::Command::kTask:
      start(command.task());
      break;
    case v1::Command::kGathered:
      *message.mutable_gathered() = command.gathered();
      for (auto& [key, lane] : lanes_) lane->forward(command.gathered().task_id(), message);
      break;
    case v1::Command::kStop:
      *message.mutable_stop() = command.stop();
      for (auto& [key, lane] : lanes_) lane->forward(command.stop().task_id(), message);
      break;
    case v1::Command::kCancel:
      for (auto& [key, lane] : lanes_) lane->cancel(command.cancel().task_id(), command.cancel().reason());
      break;
    default:  // from a later release
      break;
  }
}

void Session::start(const v1::Task& task) {
  const auto refuse = [&](v1::Failure::Kind kind, const std::exception& error) {
    v1::Event event;
    *event.mutable_outcome() = failed_outcome(task.id(), make_failure(kind, error.what()));
    emit_(event);
  };
  try {
    lane_for(task).submit(task);
  } catch (const std::invalid_argument& error) {
    refuse(v1::Failure::REFUSED, error);
  } catch (const std::runtime_error& error) {
    refuse(v1::Failure::UNAVAILABLE, error);
  }
}

Lane& Session::lane_for(const v1::Task& task) {
  const std::string worker = admit_task(task);
  Environment variables = variables_of(task);
  LibraryGrant grant = runs_job_python(task) ? grant_job_python(task, trust_) : grant_job_libraries(task, trust_);
  variables.merge(grant.variables);
  variables.merge(caller_rights(task, worker, trust_));
  std::string key = fmt::format("{}\n{}\n{}", worker, task.lane(), grant.refusal);
  for (const auto& [name, value] : variables) key += fmt::format("\n{}={}", name, value);
  if (const auto found = lanes_.find(key); found != lanes_.end()) return *found->second;
  if (lanes_.size() >= kMostLanes)
    throw std::invalid_argument(fmt::format("a run may have {} workers on a node", kMostLanes));

  const std::lock_guard lock(facts_mutex_);
  const auto program = find_worker_program(worker, {task.gpus().begin(), task.gpus().end()}, facts_);
  variables.merge(current_environment());
  if (const auto runtime = worker == "gpu" ? newer_cxx_runtime() : std::nullopt) {
    variables["LD_PRELOAD"] += ":" + runtime->string();
  }
  auto lane =
      std::make_unique<Lane>(program, std::move(variables),
                             [this, refusal = grant.refusal](const v1::Event& event) { pass_on(event, refusal); });
  return *lanes_.emplace(key, std::move(lane)).first->second;
}

void Session::pass_on(v1::Event event, const std::string& libraries_refused) {
  if (event.has_outcome()) event.mutable_outcome()->set_job_libraries_refused(libraries_refused);
  if (v1::Fingerprint part; event.outcome().result().UnpackTo(&part)) {
    const std::lock_guard lock(facts_mutex_);
    facts_.MergeFrom(part);
  }
  emit_(event);
}

}  // namespace muster
