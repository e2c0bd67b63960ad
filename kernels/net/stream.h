// The two ends of one TCP stream that runs as fast as it can.
#pragma once

#include <chrono>

namespace muster {

struct StreamReading {
  double bytes_per_s = 0;
  double packets = 0;
  double resent = 0;
  // The share of the time for which this thread ran, and for which it waited for a processor.
  double busy = 0;
  double queued = 0;
  // As in v1::Holdup.
  double queued_s = 0;
  double idle_s = 0;
};

// Discards what arrives, and times it after a warm-up. Closing the socket then stops the sender.
StreamReading receive_stream(int socket, std::chrono::milliseconds measure);

StreamReading send_stream(int socket, std::chrono::milliseconds measure);

}  // namespace muster
