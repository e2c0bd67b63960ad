#pragma once

#include <condition_variable>
#include <deque>
#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <thread>

#include "common/child_process.h"
#include "common/scratch_directory.h"
#include "muster/v1/agent.pb.h"
#include "muster/v1/worker.pb.h"

namespace muster {

using EventSink = std::function<void(const v1::Event&)>;

// Runs tasks in order in one worker process, and keeps their deadlines. Every task gets exactly one outcome,
// whatever the worker does; a worker that has failed is replaced for the next task.
class Lane {
 public:
  Lane(std::filesystem::path program, Environment environment, EventSink emit);
  Lane(const Lane&) = delete;
  Lane& operator=(const Lane&) = delete;
  ~Lane();

  void submit(const v1::Task& task);
  // Both ignore a task that is not this lane's.
  void forward(uint32_t task_id, const v1::ToWorker& message);
  void cancel(uint32_t task_id, const v1::Failure& reason);

  // Starts the end without waiting for it, so that many lanes can end at once.
  void close();

 private:
  struct Ticket {
    v1::Task task;
    std::deque<v1::ToWorker> outbox;
    // Kept for a second try, which would otherwise watch for ever.
    std::optional<v1::ToWorker> stop;
    std::optional<v1::Failure> cancelled;
  };

  void run_queue();
  Ticket* await_ticket();
  Ticket* find_ticket(uint32_t task_id);
  v1::Outcome run_with_second_try(Ticket& ticket);
  v1::Outcome attempt(Ticket& ticket);
  v1::Outcome supervise(Ticket& ticket);
  void start_worker();
  void end_failed_worker(const v1::Task& task, const v1::Failure& failure);
  void end_worker();

  const std::filesystem::path program_;
  Environment environment_;
  const EventSink emit_;

  // Only the lane's own thread touches these.
  std::optional<ScratchDirectory> scratch_;
  std::unique_ptr<ChildProcess> worker_;
  std::thread reader_;
  std::set<std::string> library_loads_;
  // After two stalls the rest fail at once, where each would wait out the same hang.
  std::optional<v1::Outcome> hung_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Ticket> tickets_;  // the first is the one that runs
  std::deque<v1::FromWorker> inbox_;
  bool worker_gone_ = false;
  bool closing_ = false;

  std::thread thread_;
};

}  // namespace muster
