#include "agent/stuck_workers.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/failure.h"
#include "common/text.h"

namespace muster {
namespace {

// Two runs' first and second tries. Workers that were cancelled name no call, so more are tried in the hope of one.
constexpr int kMostStalled = 4;
constexpr int kMostStuck = 16;

std::string work_of(const v1::Task& task) {
  return fmt::format("{} {}", task.spec().type_url(), join(task.gpus(), ","));
}

}  // namespace

void StuckWorkers::add(const v1::Task& task, const v1::Failure& failure, std::weak_ptr<const void> presence) {
  const std::lock_guard lock(mutex_);
  workers_.push_back({work_of(task), failure, std::move(presence)});
}

std::optional<v1::Failure> StuckWorkers::bar_to(const v1::Task& task) {
  const std::lock_guard lock(mutex_);
  std::erase_if(workers_, [](const Stuck& worker) { return worker.presence.expired(); });
  const std::string work = work_of(task);
  const auto stalled_in_it = [&](const Stuck& worker) {
    return worker.work == work && worker.failure.kind() == v1::Failure::STALLED;
  };
  const auto stuck = std::ranges::count(workers_, work, &Stuck::work);
  if (stuck < kMostStuck && std::ranges::count_if(workers_, stalled_in_it) < kMostStalled) return std::nullopt;
  const auto stalled = std::ranges::find_if(workers_, stalled_in_it);
  v1::Failure failure = stalled != workers_.end() ? stalled->failure : make_failure(v1::Failure::DEADLINE, "no result");
  failure.set_message(fmt::format("{}; {} earlier workers are still stuck at this task", failure.message(), stuck));
  return failure;
}

StuckWorkers& stuck_workers() {
  static auto* all = new StuckWorkers;  // lanes may outlive static destructors
  return *all;
}

}  // namespace muster
