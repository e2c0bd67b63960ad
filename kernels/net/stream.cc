#include "kernels/net/stream.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <ctime>
#include <vector>

#include "kernels/net/pause_meter.h"
#include "kernels/net/tcp.h"

namespace muster {
namespace {

using std::chrono::microseconds;
using std::chrono::milliseconds;

constexpr milliseconds kLeastWarmUp{20};
constexpr milliseconds kMostWarmUp{1000};
constexpr int kWarmUpRoundTrips = 20;
// Long enough for TCP's first retransmission timeout.
constexpr milliseconds kLongestSilence{500};

double thread_seconds() {
  timespec time{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / kGiga;
}

class BusyMeter {
 public:
  double seconds() const { return seconds_since(start_); }

  StreamReading reading() const {
    const double queued_s = seconds_queued_for_processor() - queued_;
    return {.busy = (thread_seconds() - ran_) / seconds(), .queued = queued_s / seconds(), .queued_s = queued_s};
  }

 private:
  Clock::time_point start_ = Clock::now();
  double ran_ = thread_seconds();
  double queued_ = seconds_queued_for_processor();
};

// Data that does not compress, for tunnels that try.
const std::vector<uint64_t>& payload() {
  static const auto kWords = [] {
    std::vector<uint64_t> words(kMebibyte / 4 / sizeof(uint64_t));
    for (size_t index = 0; index < words.size(); ++index) words[index] = scramble(index);
    return words;
  }();
  return kWords;
}

// Everything that has arrived, uncopied. Negative when the connection has ended.
ssize_t discard(int socket) {
  const ssize_t size = ::recv(socket, nullptr, 1024 * kMebibyte, MSG_TRUNC);
  if (size < 0 && would_block()) return 0;
  return size > 0 ? size : -1;
}

}  // namespace

// The window opens just before a read and closes just after one. A wait for a processor can then lower the rate,
// which a retest mends, and never raise it, which would make the other links look slow.
StreamReading receive_stream(int socket, milliseconds measure) {
  const BusyMeter busy;
  const microseconds round_trip(info_of(socket).tcpi_min_rtt);
  const auto warm = Clock::now() + std::clamp<microseconds>(kWarmUpRoundTrips * round_trip, kLeastWarmUp, kMostWarmUp);
  Clock::time_point opened;
  do {
    await(socket, POLLIN, warm + kLongestSilence);
    opened = Clock::now();
  } while (discard(socket) >= 0 && opened < warm);

  const double opening_s = seconds_since(opened);
  auto last_read = Clock::now();
  double bytes = 0;
  const auto end = opened + measure;
  while (Clock::now() < end && await(socket, POLLIN, end + kLongestSilence)) {
    last_read = Clock::now();
    const ssize_t size = discard(socket);
    if (size < 0) break;
    bytes += static_cast<double>(size);
  }
  const double seconds = std::max(seconds_since(opened), std::chrono::duration<double>(measure).count());
  const double closing_s = seconds_since(last_read);
  StreamReading reading = busy.reading();
  reading.bytes_per_s = seconds > 0 ? bytes / seconds : 0;
  reading.idle_s = opening_s + closing_s;
  return reading;
}

StreamReading send_stream(int socket, milliseconds measure) {
  const BusyMeter busy;
  const auto limit = Clock::now() + kMostWarmUp + measure + 2 * kLongestSilence;
  const auto& words = payload();
  while (Clock::now() < limit) {
    if (::send(socket, words.data(), words.size() * sizeof(uint64_t), MSG_NOSIGNAL) >= 0) continue;
    if (!would_block() || !await(socket, POLLOUT, limit)) break;
  }
  const tcp_info info = info_of(socket);
  const auto waited_for_network_us = info.tcpi_busy_time - info.tcpi_rwnd_limited - info.tcpi_sndbuf_limited;
  StreamReading reading = busy.reading();
  reading.packets = info.tcpi_data_segs_out;
  reading.resent = info.tcpi_total_retrans;
  reading.idle_s = std::max(0.0, busy.seconds() - static_cast<double>(waited_for_network_us) / 1e6);
  return reading;
}

}  // namespace muster
