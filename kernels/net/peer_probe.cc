#include "kernels/net/peer_probe.h"

#include <array>
#include <limits>
#include <optional>

#include "common/text.h"
#include "kernels/net/pause_meter.h"
#include "kernels/net/responder.h"
#include "kernels/net/tcp.h"

namespace muster {
namespace {

constexpr int kProbeAttempts = 3;
constexpr int kSmallQuestions = 5;

// One segment of this size. The answer is the peer's time of day.
std::optional<int64_t> ask(int socket, size_t bytes, std::chrono::milliseconds patience) {
  std::string question(std::max<size_t>(bytes, 1), ' ');
  question.back() = kQuestionMark;
  std::array<char, kAnswerBytes> answer{};
  const auto deadline = Clock::now() + patience;
  if (!send_all(socket, question, deadline) || !receive_all(socket, answer, deadline)) return std::nullopt;
  return parse_number<int64_t>({answer.data(), answer.size()});
}

// The quickest exchange bounds the clocks best. The round trip is the kernel's, which no wait for a processor adds to.
bool read_clock(int socket, std::chrono::milliseconds patience, PeerReading& reading) {
  int64_t quickest = std::numeric_limits<int64_t>::max();
  for (int question = 0; question < kSmallQuestions; ++question) {
    const int64_t asked = time_of_day_ns();
    const auto peer_time = ask(socket, 1, patience);
    const int64_t took = time_of_day_ns() - asked;
    if (!peer_time) return false;
    if (took >= quickest) continue;
    quickest = took;
    const int64_t midway = asked + took / 2;
    reading.peer_ahead_s = static_cast<double>(*peer_time - midway) / kGiga;
  }
  const double by_kernel = info_of(socket).tcpi_min_rtt / 1e6;
  const double by_clock = static_cast<double>(quickest) / kGiga;
  reading.round_trip_s = by_kernel > 0 ? std::min(by_kernel, by_clock) : by_clock;
  return true;
}

uint32_t header_bytes(const PeerRoute& route, const tcp_info& info) {
  const uint32_t ip = route.own_address.find(':') == std::string::npos ? 20 : 40;
  return ip + 20 + ((info.tcpi_options & TCPI_OPT_TIMESTAMPS) != 0 ? 12 : 0);
}

Dialled dial_peer(const PeerRoute& route, std::chrono::milliseconds patience) {
  return dial(route.own_address, *route.listener, route.peer->token(), Clock::now() + patience);
}

}  // namespace

PeerReading probe_peer(const PeerRoute& route, std::chrono::milliseconds patience) {
  PeerReading reading;
  for (int attempt = 0; attempt < kProbeAttempts && !reading.full_packet_arrived; ++attempt, patience *= 2) {
    const auto [socket, error] = dial_peer(route, patience);
    reading.error = socket ? "connected, and then no answer" : error;
    if (!socket || !read_clock(socket.get(), patience, reading)) continue;
    reading.connected = true;
    const tcp_info before = info_of(socket.get());
    reading.full_packet_arrived = ask(socket.get(), before.tcpi_snd_mss, patience).has_value();
    // A router that says "too large" is no fault: the segment has then been sent again in smaller ones.
    reading.headers = header_bytes(route, before);
    reading.full_packet = reading.headers + std::min(before.tcpi_snd_mss, info_of(socket.get()).tcpi_snd_mss);
  }
  if (!reading.full_packet_arrived) reading.queued_s = seconds_queued_for_processor();
  return reading;
}

uint32_t find_largest_packet(const PeerRoute& route, const PeerReading& reading, std::chrono::milliseconds patience) {
  uint32_t arrives = reading.headers + 1;
  uint32_t lost = reading.full_packet;
  while (arrives + 1 < lost) {
    const uint32_t size = (arrives + lost) / 2;
    const auto dialled = dial_peer(route, patience);
    // The token has to be on its way first, or it could share the segment.
    const int socket = dialled.socket.get();
    if (!dialled.socket || !ask(socket, 1, patience)) return 0;
    (ask(socket, size - reading.headers, patience / 3) ? arrives : lost) = size;
  }
  return arrives;
}

}  // namespace muster
