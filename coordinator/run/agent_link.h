// The coordinator's end of one agent's session. No other file of the coordinator includes gRPC.
#pragma once

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "common/tls_files.h"
#include "muster/v1/agent.pb.h"
#include "muster/v1/record.pb.h"

namespace muster {

// An event, or the end of a stream.
struct Letter {
  uint64_t link = 0;
  v1::Event event;
  std::optional<v1::Absence> end;
  // The IP address that answered, with the first event.
  std::string peer;
  // The agent itself ended the stream.
  bool cancelled = false;
};

// Where all links leave their letters for the one thread that runs the fleet.
class Mailbox {
 public:
  void post(Letter letter);
  // All that has come, waiting this long for the first.
  std::deque<Letter> collect(std::chrono::milliseconds patience);

 private:
  std::mutex mutex_;
  std::condition_variable arrived_;
  std::deque<Letter> letters_;
};

class Dialer;

class AgentLink {
 public:
  // `endpoint` is HOST:PORT or unix:PATH. It returns at once; the mailbox hears the rest under `id`.
  AgentLink(const Dialer& dialer, const std::string& endpoint, uint64_t id, std::shared_ptr<Mailbox> mailbox);
  AgentLink(const AgentLink&) = delete;
  AgentLink& operator=(const AgentLink&) = delete;
  // Cancels the stream, which ends the agent's lease.
  ~AgentLink();

  // Never blocks. Any thread may call it.
  void send(const v1::Command& command);

 private:
  class Stream;
  std::shared_ptr<Stream> stream_;
};

// The credentials and channel settings that all links share.
class Dialer {
 public:
  explicit Dialer(const std::optional<TlsFiles>& tls);

 private:
  friend class AgentLink;
  struct Settings;
  std::shared_ptr<Settings> settings_;
};

}  // namespace muster
