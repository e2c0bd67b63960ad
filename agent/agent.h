#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "agent/job_trust.h"
#include "common/tls_files.h"

namespace muster {

struct AgentOptions {
  // ADDRESS:PORT or unix:PATH.
  std::string listen;
  std::string name;
  std::optional<TlsFiles> tls;
  // Gets one line as each run starts and ends. May be empty.
  std::function<void(const std::string&)> log;
  std::function<void()> after_run;
  JobTrust job_trust;
};

// The gRPC service of a node, with the standard health service and reflection. It serves until it is destroyed.
class Agent {
 public:
  // Throws InputError when it cannot listen.
  explicit Agent(const AgentOptions& options);
  Agent(const Agent&) = delete;
  Agent& operator=(const Agent&) = delete;
  ~Agent();

 private:
  struct Server;
  std::unique_ptr<Server> server_;
};

}  // namespace muster
