#include "kernels/runtime/worker.h"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <condition_variable>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <filesystem>
#include <map>
#include <mutex>
#include <thread>

#include "common/channel.h"
#include "common/failure.h"
#include "common/text.h"
#include "common/worker_variables.h"
#include "kernels/runtime/gather.h"
#include "kernels/runtime/job_libraries.h"
#include "muster/v1/worker.pb.h"

namespace muster {
namespace {

struct Handler {
  const google::protobuf::Descriptor* (*spec_type)();
  TaskHandler::Function function;
};

std::vector<Handler>& handlers() {
  static std::vector<Handler> all;
  return all;
}

Channel& agent_channel() {
  static Channel channel{UniqueFd(kChannelFd)};
  return channel;
}

const DriverCallScope*& innermost_call() {
  static const DriverCallScope* scope = nullptr;
  return scope;
}

void announce_call(const std::string& name, std::chrono::milliseconds limit, bool loads_libraries = false) {
  v1::FromWorker message;
  message.mutable_call()->set_name(name);
  message.mutable_call()->set_limit_ms(limit.count());
  message.mutable_call()->set_loads_libraries(loads_libraries);
  agent_channel().send(message);
}

// An agent that was killed has left this to its worker.
void remove_scratch() {
  std::error_code ignored;
  if (const char* folder = std::getenv(kWorkerScratchVariable); folder != nullptr && ::getpgrp() == ::getpid())
    std::filesystem::remove_all(folder, ignored);
}

// A thread of its own reads the channel, so that the worker ends with its agent even while a task hangs.
class Worker final : public TaskContext {
 public:
  [[noreturn]] void serve() {
    std::thread([this] { read_channel(); }).detach();
    for (;;) {
      take_next_task();
      v1::FromWorker reply;
      run_task(*reply.mutable_outcome());
      agent_channel().send(reply);
    }
  }

  const v1::Task& task() const override { return task_; }

  std::vector<std::string> all_gather(const std::string& key, const std::string& part) override {
    return gather(key, part, {});
  }

  Agreement agree(const std::string& key, const std::string& part) {
    v1::FromWorker message;
    message.mutable_excerpt();
    const auto parts = gather(key, part, message);
    return {parts.at(0), std::ranges::all_of(parts, [&](const std::string& each) { return each == parts[0]; })};
  }

  std::vector<std::string> look_up(const std::string& key, const std::string& part,
                                   const std::vector<uint32_t>& ranks) {
    if (!whole_gathers_.contains(key)) {
      v1::FromWorker message;
      const bool few = ranks.size() < task_.group().size();
      if (few) message.mutable_excerpt()->mutable_ranks()->Add(ranks.begin(), ranks.end());
      auto parts = gather(key, part, message);
      if (few && parts.size() == ranks.size()) return parts;
      whole_gathers_[key] = std::move(parts);
    }
    std::vector<std::string> parts;
    parts.reserve(ranks.size());
    for (const uint32_t rank : ranks) parts.push_back(whole_gathers_[key].at(rank));
    return parts;
  }

  bool wait_for_stop(std::chrono::milliseconds pause) override {
    std::unique_lock lock(mutex_);
    return changed_.wait_for(lock, pause, [&] { return stopped_task_ == task_.id(); });
  }

 private:
  std::vector<std::string> gather(const std::string& key, const std::string& part, v1::FromWorker message) {
    message.mutable_contribution()->set_task_id(task_.id());
    message.mutable_contribution()->set_key(key);
    message.mutable_contribution()->set_data(part);
    agent_channel().send(message);

    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return gathered_.contains(key); });
    return std::move(gathered_.extract(key).mapped());
  }

  void read_channel() {
    for (v1::ToWorker message; agent_channel().receive(message);) {
      const std::lock_guard lock(mutex_);
      if (message.has_task()) waiting_.push_back(message.task());
      if (message.has_stop()) stopped_task_ = message.stop().task_id();
      if (message.has_gathered()) {
        const auto& parts = message.gathered().parts();
        gathered_[message.gathered().key()].assign(parts.begin(), parts.end());
      }
      changed_.notify_all();
    }
    remove_scratch();
    ::kill(::getpgrp() == ::getpid() ? 0 : ::getpid(), SIGKILL);
  }

  void take_next_task() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return !waiting_.empty(); });
    task_ = std::move(waiting_.front());
    waiting_.pop_front();
    gathered_.clear();
    whole_gathers_.clear();
  }

  const Handler& find_handler() const {
    for (const auto& handler : handlers()) {
      if (task_.spec().type_url().ends_with("/" + std::string(handler.spec_type()->full_name()))) return handler;
    }
    throw TaskError::unavailable("this build's worker has no " + task_.spec().type_url());
  }

  void run_task(v1::Outcome& outcome) {
    outcome.set_task_id(task_.id());
    try {
      google::protobuf::Any result;
      find_handler().function(*this, result);
      *outcome.mutable_result() = std::move(result);
    } catch (const TaskError& error) {
      *outcome.mutable_failure() = error.failure();
    } catch (const std::exception& error) {
      *outcome.mutable_failure() = make_failure(v1::Failure::CALL_FAILED, error.what());
    }
    for (const auto& path : loaded_gpu_libraries()) outcome.add_libraries(path);
  }

  v1::Task task_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<v1::Task> waiting_;
  std::map<std::string, std::vector<std::string>> gathered_;
  // A coordinator that gives all the parts answers each key only once.
  std::map<std::string, std::vector<std::string>> whole_gathers_;
  uint32_t stopped_task_ = 0;
};

Worker& this_worker() {
  static auto* worker = new Worker;  // its reading thread outlives static destructors
  return *worker;
}

}  // namespace

TaskError TaskError::call_failed(std::string_view call, int code, std::string_view message) {
  auto failure = make_failure(v1::Failure::CALL_FAILED, message);
  failure.set_call(printable(call));
  failure.set_code(code);
  return TaskError(std::move(failure));
}

TaskError TaskError::system_call_failed(std::string_view call) {
  const int code = errno;
  return call_failed(call, code, std::strerror(code));
}

TaskError TaskError::unavailable(std::string_view message) {
  return TaskError(make_failure(v1::Failure::UNAVAILABLE, message));
}

DriverCallScope::DriverCallScope(std::string name, std::chrono::milliseconds limit, Work work)
    : name_(std::move(name)), limit_(limit), outer_(std::exchange(innermost_call(), this)) {
  announce_call(name_, limit_, work == Work::kLoadsLibraries);
}

DriverCallScope::~DriverCallScope() {
  innermost_call() = outer_;
  announce_call(outer_ != nullptr ? outer_->name_ : "", outer_ != nullptr ? outer_->limit_ : limit_);
}

void TaskHandler::add(const google::protobuf::Descriptor* (*spec_type)(), Function function) {
  handlers().push_back({spec_type, std::move(function)});
}

Agreement gather_agreement(const std::string& key, const std::string& part) { return this_worker().agree(key, part); }

std::vector<std::string> gather_from(const std::string& key, const std::string& part,
                                     const std::vector<uint32_t>& ranks) {
  return this_worker().look_up(key, part, ranks);
}

void serve_tasks() {
  become_job_user();
  ::fcntl(kChannelFd, F_SETFD, FD_CLOEXEC);
  std::signal(SIGPIPE, SIG_IGN);
  this_worker().serve();
}

}  // namespace muster
