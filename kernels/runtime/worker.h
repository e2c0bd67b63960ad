// What a measuring file needs to become part of a worker:
//
//   v1::GemmResult measure_gemm(const v1::GemmTask& task, TaskContext& context) { ... }
//   const TaskHandler kGemmHandler(measure_gemm);
#pragma once

#include <chrono>
#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "muster/v1/task.pb.h"

namespace muster {

// Thrown by a handler that cannot measure. A wrong value or a slow rate is a result, not this.
class TaskError : public std::runtime_error {
 public:
  static TaskError call_failed(std::string_view call, int code, std::string_view message);
  // From errno.
  static TaskError system_call_failed(std::string_view call);
  // A library or a feature is missing here.
  static TaskError unavailable(std::string_view message);

  explicit TaskError(v1::Failure failure) : std::runtime_error(failure.message()), failure_(std::move(failure)) {}
  const v1::Failure& failure() const { return failure_; }

 private:
  v1::Failure failure_;
};

class TaskContext {
 public:
  virtual ~TaskContext() = default;

  virtual const v1::Task& task() const = 0;

  // Blocks until every task of the group has given its part under this key, and returns the parts by rank.
  virtual std::vector<std::string> all_gather(const std::string& key, const std::string& part) = 0;

  // Sleeps; true as soon as a watching task has been asked to stop.
  virtual bool wait_for_stop(std::chrono::milliseconds pause) = 0;
};

// Names the driver call that the worker is in while this lives. Past the limit the agent kills the worker and
// reports the call as stalled; twice is a FAIL, so a limit is one that no healthy node reaches, and never covers a
// wait for other ranks. Use it from one thread at a time. Scopes may nest.
class DriverCallScope {
 public:
  static constexpr std::chrono::milliseconds kUsualLimit{10000};

  enum class Work { kOther, kLoadsLibraries };

  explicit DriverCallScope(std::string name, std::chrono::milliseconds limit = kUsualLimit, Work work = Work::kOther);
  DriverCallScope(const DriverCallScope&) = delete;
  DriverCallScope& operator=(const DriverCallScope&) = delete;
  ~DriverCallScope();

 private:
  std::string name_;
  std::chrono::milliseconds limit_;
  const DriverCallScope* outer_;
};

// Makes a function the worker's answer to its task's message type.
class TaskHandler {
 public:
  using Function = std::function<void(TaskContext& context, google::protobuf::Any& result)>;

  template <typename Spec, typename Result>
  explicit TaskHandler(Result (*measure)(const Spec&, TaskContext&)) {
    add(Spec::descriptor, [measure](TaskContext& context, google::protobuf::Any& result) {
      Spec spec;
      if (!context.task().spec().UnpackTo(&spec)) throw TaskError::unavailable("the task cannot be read");
      result.PackFrom(measure(spec, context));
    });
  }

 private:
  static void add(const google::protobuf::Descriptor* (*spec_type)(), Function function);
};

// Runs the agent's tasks in order. When the agent's socket closes it kills its own process group.
[[noreturn]] void serve_tasks();

}  // namespace muster
