#include "agent/lane.h"

#include <fmt/core.h>

#include "agent/stuck_workers.h"
#include "common/failure.h"
#include "common/numbers.h"
#include "common/worker_variables.h"

namespace muster {
namespace {

// The moment by which the worker must be heard from: the task's deadline, or that of the call that it is in.
class TaskClock {
 public:
  TaskClock(const v1::Task& task, const ChildProcess& worker)
      : worker_(worker),
        task_ms_(task.deadline_ms()),
        task_end_(Clock::now() + std::chrono::milliseconds(task_ms_)),
        queued_(worker.time_queued()) {}

  void enter(const v1::DriverCall& call) {
    call_ = call;
    call_end_ = Clock::now() + std::chrono::milliseconds(call.limit_ms());
  }

  Clock::time_point deadline() const { return call_ends_first() ? call_end_ : task_end_; }

  // A hung driver drains the node, so a call gets back the time for which its worker had no processor.
  bool expired() {
    if (Clock::now() < deadline()) return false;
    if (!call_ends_first()) return true;
    const auto before = std::exchange(queued_, worker_.time_queued());
    call_end_ += queued_ - before;
    return Clock::now() >= deadline();
  }

  v1::Failure missed() const {
    if (worker_.stopped())
      return make_failure(v1::Failure::DEADLINE, "its worker was stopped by a signal or a debugger");
    if (!call_ends_first()) {
      const std::string where = call_.name().empty() ? "" : ", in " + call_.name();
      return make_failure(v1::Failure::DEADLINE, fmt::format("no result after {:g} s{}", task_ms_ / 1000.0, where));
    }
    auto failure = make_failure(v1::Failure::STALLED,
                                fmt::format("{} did not return in {:g} s", call_.name(), call_.limit_ms() / 1000.0));
    failure.set_call(call_.name());
    return failure;
  }

 private:
  bool call_ends_first() const { return !call_.name().empty() && call_end_ <= task_end_; }

  const ChildProcess& worker_;
  uint32_t task_ms_;
  Clock::time_point task_end_;
  std::chrono::nanoseconds queued_;
  v1::DriverCall call_;
  Clock::time_point call_end_;
};

bool stalled(const v1::Outcome& outcome) { return outcome.failure().kind() == v1::Failure::STALLED; }

v1::Event contribution_event(const v1::FromWorker& message) {
  v1::Event event;
  *event.mutable_contribution() = message.contribution();
  if (message.has_excerpt()) *event.mutable_excerpt() = message.excerpt();
  return event;
}

}  // namespace

Lane::Lane(std::filesystem::path program, Environment environment, EventSink emit)
    : program_(std::move(program)),
      environment_(std::move(environment)),
      emit_(std::move(emit)),
      thread_([this] { run_queue(); }) {}

Lane::~Lane() {
  close();
  thread_.join();
}

void Lane::submit(const v1::Task& task) {
  const std::lock_guard lock(mutex_);
  tickets_.push_back({.task = task});
  changed_.notify_all();
}

void Lane::forward(uint32_t task_id, const v1::ToWorker& message) {
  const std::lock_guard lock(mutex_);
  if (auto* ticket = find_ticket(task_id)) {
    ticket->outbox.push_back(message);
    if (message.has_stop()) ticket->stop = message;
  }
  changed_.notify_all();
}

void Lane::cancel(uint32_t task_id, const v1::Failure& reason) {
  const std::lock_guard lock(mutex_);
  if (auto* ticket = find_ticket(task_id)) ticket->cancelled = reason;
  changed_.notify_all();
}

void Lane::close() {
  const std::lock_guard lock(mutex_);
  closing_ = true;
  for (auto& ticket : tickets_) ticket.cancelled = make_failure(v1::Failure::AGENT_LOST, "the agent ended the run");
  changed_.notify_all();
}

Lane::Ticket* Lane::find_ticket(uint32_t task_id) {
  for (auto& ticket : tickets_) {
    if (ticket.task.id() == task_id) return &ticket;
  }
  return nullptr;
}

Lane::Ticket* Lane::await_ticket() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return closing_ || !tickets_.empty(); });
  return closing_ ? nullptr : &tickets_.front();
}

void Lane::run_queue() {
  while (Ticket* ticket = await_ticket()) {
    const auto start = Clock::now();
    v1::Event event;
    auto& outcome = *event.mutable_outcome() = hung_ ? *hung_ : run_with_second_try(*ticket);
    outcome.set_task_id(ticket->task.id());
    outcome.set_seconds(seconds_since(start));
    if (worker_) outcome.set_worker_resident_mib(worker_->resident_mib());
    if (ticket->task.retire_worker() && !outcome.has_failure()) end_worker();
    emit_(event);
    // After a failure its CUDA context or communicator cannot be trusted.
    if (outcome.has_failure() && outcome.failure().kind() != v1::Failure::UNAVAILABLE)
      end_failed_worker(ticket->task, outcome.failure());
    const std::lock_guard lock(mutex_);
    tickets_.pop_front();
  }
  end_worker();
}

v1::Outcome Lane::run_with_second_try(Ticket& ticket) {
  v1::Outcome outcome = attempt(ticket);
  if (!stalled(outcome)) return outcome;
  outcome.set_stalls(1);
  if (ticket.task.has_group()) return outcome;  // its peers would have to start over too
  end_failed_worker(ticket.task, outcome.failure());
  if (const std::lock_guard lock(mutex_); ticket.stop) ticket.outbox = {*ticket.stop};
  const std::string first_call(outcome.failure().call());
  library_loads_.clear();
  outcome = attempt(ticket);
  const bool got_further = outcome.failure().call() != first_call && library_loads_.contains(first_call);
  const bool hangs = stalled(outcome) && !got_further;
  outcome.set_stalls(hangs ? 2 : 1);
  if (hangs) hung_ = outcome;
  return outcome;
}

v1::Outcome Lane::attempt(Ticket& ticket) {
  if (const auto failure = stuck_workers().bar_to(ticket.task)) return failed_outcome(0, *failure);
  try {
    if (!worker_) start_worker();
  } catch (const std::system_error& error) {
    worker_.reset();  // it may be its reader that could not start
    return failed_outcome(0, make_failure(v1::Failure::UNAVAILABLE, error.what()));
  }
  v1::ToWorker message;
  *message.mutable_task() = ticket.task;
  worker_->channel().send(message);
  return supervise(ticket);
}

v1::Outcome Lane::supervise(Ticket& ticket) {
  TaskClock clock(ticket.task, *worker_);
  for (;;) {
    std::unique_lock lock(mutex_);
    const auto has_news = [&] { return !inbox_.empty() || !ticket.outbox.empty() || ticket.cancelled || worker_gone_; };
    changed_.wait_until(lock, clock.deadline(), has_news);
    const auto incoming = std::exchange(inbox_, {});
    const auto outgoing = std::exchange(ticket.outbox, {});
    const auto cancelled = ticket.cancelled;
    const bool gone = worker_gone_;
    lock.unlock();

    for (const auto& message : incoming) {
      if (message.has_outcome()) return message.outcome();
      if (message.has_call()) {
        clock.enter(message.call());
        if (message.call().loads_libraries()) library_loads_.emplace(message.call().name());
      }
      if (message.has_contribution()) emit_(contribution_event(message));
    }
    if (cancelled) return failed_outcome(0, *cancelled);
    if (gone) {
      const std::string end = fmt::format("{} {}", program_.filename().string(), worker_->describe_end());
      return failed_outcome(0, make_failure(v1::Failure::CRASHED, end));
    }
    if (clock.expired()) return failed_outcome(0, clock.missed());
    for (const auto& message : outgoing) worker_->channel().send(message);
  }
}

void Lane::start_worker() {
  // Libraries leave files in TMPDIR, and a killed worker cannot clear them.
  environment_["TMPDIR"] = environment_[kWorkerScratchVariable] = scratch_.emplace().path();
  worker_ = std::make_unique<ChildProcess>(program_, environment_, ChildProcess::ProcessGroup::kOwn);
  reader_ = std::thread([this] {
    for (v1::FromWorker message; worker_->channel().receive(message);) {
      const std::lock_guard lock(mutex_);
      inbox_.push_back(message);
      changed_.notify_all();
    }
    const std::lock_guard lock(mutex_);
    worker_gone_ = true;
    changed_.notify_all();
  });
}

void Lane::end_failed_worker(const v1::Task& task, const v1::Failure& failure) {
  if (!worker_) return;
  const auto presence = worker_->presence();
  end_worker();
  if (!presence.expired()) stuck_workers().add(task, failure, presence);
}

void Lane::end_worker() {
  if (!worker_) return;
  worker_->kill();
  worker_->channel().shut_down();
  reader_.join();
  worker_.reset();
  scratch_.reset();
  const std::lock_guard lock(mutex_);
  inbox_.clear();
  worker_gone_ = false;
}

}  // namespace muster
