#include "kernels/net/responder.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>

#include "kernels/net/pause_meter.h"
#include "kernels/net/tcp.h"

namespace muster {
namespace {

// With a node's own calls, this stays under the usual limit of 1024 open files.
constexpr size_t kMostCallers = 700;

// The caller closes, since a reset from here could overtake the answer.
bool send_health(int socket) {
  const auto answer = fmt::format("HTTP/1.0 200 OK\r\nContent-Length: {}\r\n\r\n{}", kHealthBody.size(), kHealthBody);
  return send_all(socket, answer, Clock::now()) && ::shutdown(socket, SHUT_WR) == 0;
}

}  // namespace

int64_t time_of_day_ns() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

Responder::Responder(std::vector<UniqueFd> listeners, std::string token)
    : listeners_(std::move(listeners)), token_(std::move(token)), stop_(::eventfd(0, EFD_CLOEXEC)) {
  if (!stop_) throw TaskError::system_call_failed("eventfd");
  thread_ = std::thread([this] {
    serve();
    queued_s_ = seconds_queued_for_processor();
  });
}

Responder::~Responder() { finish(); }

double Responder::finish() {
  ::eventfd_write(stop_.get(), 1);
  if (thread_.joinable()) thread_.join();
  return queued_s_;
}

void Responder::serve() {
  for (;;) {
    std::vector<pollfd> watched;
    watched.reserve(callers_.size() + listeners_.size() + 1);
    for (const auto& caller : callers_) watched.push_back({.fd = caller.socket.get(), .events = POLLIN});
    for (const auto& listener : listeners_) watched.push_back({.fd = listener.get(), .events = POLLIN});
    watched.push_back({.fd = stop_.get(), .events = POLLIN});
    ::poll(watched.data(), watched.size(), -1);
    if (watched.back().revents != 0) return;

    for (size_t index = 0; index < callers_.size(); ++index) {
      if (watched[index].revents != 0 && !answer(callers_[index])) callers_[index].socket = UniqueFd();
    }
    std::erase_if(callers_, [](const Caller& caller) { return !caller.socket; });
    for (const auto& listener : listeners_) {
      if (auto socket = accept_connection(listener.get())) callers_.push_back({.socket = std::move(socket)});
      if (callers_.size() > kMostCallers) callers_.pop_front();
    }
  }
}

bool Responder::answer(Caller& caller) const {
  std::array<char, 16384> buffer{};
  const ssize_t size = ::recv(caller.socket.get(), buffer.data(), buffer.size(), 0);
  if (size <= 0) return size < 0 && would_block();

  std::string_view received(buffer.data(), size);
  const auto of_token = received.substr(0, token_.size() - caller.token.size());
  caller.token += of_token;
  received.remove_prefix(of_token.size());
  if (caller.token.size() < token_.size()) return true;
  if (caller.token == kHealthRequest) return of_token.empty() || send_health(caller.socket.get());
  if (caller.token != token_) return false;
  return received.find(kQuestionMark) == std::string_view::npos ||
         send_all(caller.socket.get(), fmt::format("{:0{}}", time_of_day_ns(), kAnswerBytes), Clock::now());
}

}  // namespace muster
