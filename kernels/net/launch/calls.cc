#include "kernels/net/launch/calls.h"

#include <fmt/core.h>

#include <span>

#include "common/ip_address.h"
#include "common/text.h"
#include "kernels/net/launch/names.h"
#include "kernels/net/peer_probe.h"
#include "kernels/net/responder.h"
#include "kernels/net/tcp.h"

namespace muster {
namespace {

constexpr int kCallAttempts = 3;

v1::Listeners::Listener resolved_listener(const std::string& host, uint32_t port) {
  v1::Listeners::Listener listener;
  listener.set_address(address_bytes(host).empty() ? ipv4_of_name(host) : host);
  listener.set_port(port);
  return listener;
}

// The routes choose this end's address, as they would for the job.
std::string any_address_for(const v1::Listeners::Listener& to) {
  return is_ipv4_address(to.address()) ? "0.0.0.0" : "::";
}

Dialled dial_patiently(const v1::Listeners::Listener& to, std::string_view greeting,
                       std::chrono::milliseconds patience) {
  Dialled dialled;
  for (int attempt = 0; attempt < kCallAttempts && !dialled.socket; ++attempt, patience *= 2)
    dialled = dial(any_address_for(to), to, greeting, Clock::now() + patience);
  return dialled;
}

void call_through_proxy(const v1::Listeners::Listener& proxy, v1::LaunchRehearsal::FailedCall& attempt,
                        std::chrono::milliseconds patience) {
  constexpr size_t kLongestAnswer = 8192;
  const std::string request =
      fmt::format("GET http://{0}:{1}/healthy HTTP/1.1\r\nHost: {0}:{1}\r\nConnection: close\r\n\r\n",
                  attempt.address(), attempt.port());
  const auto [socket, error] = dial_patiently(proxy, request, patience);
  attempt.set_error(error);
  if (!socket) return;
  const auto deadline = Clock::now() + 7 * patience;
  std::string answer;
  const auto came_through = [&] { return answer.ends_with(fmt::format("\r\n\r\n{}", kHealthBody)); };
  for (char letter = 0;
       !came_through() && answer.size() < kLongestAnswer && receive_all(socket.get(), std::span(&letter, 1), deadline);)
    answer += letter;
  if (came_through()) return;
  const auto words = split(answer.substr(0, answer.find('\r')));
  attempt.set_http_status(words.size() > 1 ? parse_number<uint16_t>(words[1]).value_or(0) : 0);
  attempt.set_error(attempt.http_status() != 0 ? fmt::format("it answered {} itself", attempt.http_status())
                                               : "it passed on no answer");
}

}  // namespace

void make_call(RehearsedCall& call, std::chrono::milliseconds patience) {
  auto& attempt = call.attempt;
  attempt.clear_error();
  attempt.clear_http_status();
  call.unheard = false;
  const auto to = attempt.through_proxy() ? resolved_listener(call.proxy_host, call.proxy_port)
                                          : resolved_listener(attempt.address(), attempt.port());
  const auto start = Clock::now();
  if (to.address().empty()) {
    attempt.set_error("the name does not resolve");
    call.worth_retest = false;
  } else if (attempt.through_proxy()) {
    call_through_proxy(to, attempt, patience);
  } else if (call.peer == nullptr) {
    attempt.set_error(dial_patiently(to, "", patience).error);
  } else if (const auto reading = probe_peer({any_address_for(to), call.peer, &to}, patience); !reading.connected) {
    attempt.set_error(reading.error);
    call.unheard = reading.error.starts_with("connected");
  } else {
    call.peer_ahead_s = reading.peer_ahead_s;
    if (!reading.full_packet_arrived) attempt.set_error("it connects, and large packets are lost");
  }
  call.seconds = seconds_since(start);
}

}  // namespace muster
