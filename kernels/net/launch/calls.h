// One connection of a rehearsal.
#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "muster/v1/launch.pb.h"
#include "muster/v1/net.pb.h"

namespace muster {

struct RehearsedCall {
  // Its error is empty once the call has been answered.
  v1::LaunchRehearsal::FailedCall attempt;
  // Null for a server that is not the job's.
  const v1::Listeners* peer = nullptr;
  std::string proxy_host;
  uint32_t proxy_port = 0;
  std::optional<double> peer_ahead_s;
  // False when it would not help, as with a name that does not resolve.
  bool worth_retest = true;
  // The peer's kernel took the connection, and its process has not answered yet.
  bool unheard = false;
  double seconds = 0;

  bool failed() const { return !attempt.error().empty(); }
};

// Tries three times, each with twice the patience. It may be called again.
void make_call(RehearsedCall& call, std::chrono::milliseconds patience);

}  // namespace muster
