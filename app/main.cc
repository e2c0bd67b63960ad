#include <absl/synchronization/mutex.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <iostream>

#include "agent/agent.h"
#include "coordinator/cli/command.h"

int main(int argc, char** argv) {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL);  // an inherited SIG_IGN would hide how workers end
  // Resolve names as the job will, through the C library, and keep gRPC's own log out of the report.
  ::setenv("GRPC_DNS_RESOLVER", "native", 0);
  ::setenv("GRPC_VERBOSITY", "NONE", 0);
  // Debian's Abseil keeps a graph of all mutexes, whose cost grows faster than the number of connections.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);

  const muster::Services services{.start_agent = [](const std::string& listen, const std::string& name) {
    return std::make_shared<muster::Agent>(
        muster::AgentOptions{.listen = listen, .name = name, .job_trust = {.callers_own = true}});
  }};
  const int code = muster::run_command_line({argv + 1, argv + argc}, services);

  // An ordinary exit would wait for gRPC's threads, and one of them may be stuck in a name lookup.
  std::cout.flush();
  std::fflush(nullptr);
  std::_Exit(code);
}
