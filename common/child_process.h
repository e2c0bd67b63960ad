#pragma once

#include <sys/types.h>

#include <chrono>
#include <filesystem>
#include <map>
#include <memory>
#include <string>

#include "common/channel.h"

namespace muster {

using Environment = std::map<std::string, std::string>;

Environment current_environment();

// A program with a channel to its parent. What it prints is kept, for the message that explains its death.
class ChildProcess {
 public:
  enum class ProcessGroup { kOwn, kParents };

  // Throws std::system_error when the program cannot be started.
  ChildProcess(const std::filesystem::path& program, const Environment& environment, ProcessGroup group);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  // Kills it. One that is stuck in a driver cannot die, and is left to a thread that reaps it later.
  ~ChildProcess();

  Channel& channel() { return *channel_; }
  double resident_mib() const;
  // The longest that any of its threads has been ready without a processor; 0 where the kernel does not count it.
  std::chrono::nanoseconds time_queued() const;
  // By a signal or a debugger.
  bool stopped() const;
  // Expires when it has ended, which may be long after this object has.
  std::weak_ptr<const void> presence() const { return presence_; }

  // Sends SIGKILL, to the whole group if it has its own, without waiting.
  void kill() const;

  // For a child that has closed its channel: how it ended, and the last of what it printed.
  std::string describe_end();

 private:
  bool await_exit(std::chrono::milliseconds patience);

  pid_t pid_ = 0;
  ProcessGroup group_;
  std::unique_ptr<Channel> channel_;
  UniqueFd output_;
  std::string end_;
  std::shared_ptr<const void> presence_ = std::make_shared<char>();
};

}  // namespace muster
