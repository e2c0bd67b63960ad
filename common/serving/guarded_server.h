// A gRPC server as the agent and `muster serve` both need it: mutual TLS with certificates that can be replaced,
// limits on all that a caller can make it hold, and the standard health service and reflection.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/tls_files.h"

namespace grpc {
class Service;
}

namespace muster {

struct ServerLimits {
  size_t connections = 256;
  // Each takes a thread. One more is answered RESOURCE_EXHAUSTED.
  int calls = 128;
  int message_mib = 64;
  // For all that has arrived and is not yet read. Past it, calls are cancelled.
  size_t buffer_mib = 256;
};

class GuardedServer {
 public:
  // `listen` is ADDRESS:PORT or unix:PATH. Throws InputError when it cannot listen.
  GuardedServer(const std::string& listen, const std::optional<TlsFiles>& tls, const ServerLimits& limits = {});
  GuardedServer(const GuardedServer&) = delete;
  GuardedServer& operator=(const GuardedServer&) = delete;
  // Cancels the calls, and waits for their handlers.
  ~GuardedServer();

  // Once. The services must outlive this server.
  void start(const std::vector<grpc::Service*>& services);

  // The one that was bound, which tells where port 0 led.
  uint16_t port() const;

  // Both take a call's ServerContext::peer(). While the result lives, no flood can push out the call's connection.
  std::shared_ptr<void> keep_connection(const std::string& peer) const;
  // Empty for a caller on another machine, and on a Unix socket.
  std::optional<uid_t> local_caller(const std::string& peer) const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace muster
