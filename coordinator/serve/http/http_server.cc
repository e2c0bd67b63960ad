// By hand, since cpp-httplib bounds neither the size of a request's head, nor its time, nor the connections that wait.
#include "coordinator/serve/http/http_server.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <system_error>
#include <thread>

#include "common/numbers.h"
#include "common/serving/door.h"
#include "common/text.h"

namespace muster {
namespace {

constexpr size_t kMostHttpConnections = 128;
// A browser sends the cookies of every other service on this host too.
constexpr size_t kLongestRequestHead = size_t{32} << 10U;
constexpr std::chrono::seconds kTimeForRequest{10};
constexpr std::chrono::seconds kTimeForReply{120};

bool ready_before(Clock::time_point deadline, int socket, short event) {
  pollfd watched{.fd = socket, .events = event};
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()).count();
  return left > 0 && ::poll(&watched, 1, static_cast<int>(left)) != 0;
}

// Appends what arrives next. False at the connection's end, or the deadline.
bool receive_more(int socket, Clock::time_point deadline, std::string& received) {
  std::array<char, 4096> block;
  if (!ready_before(deadline, socket, POLLIN)) return false;
  const ssize_t got = ::recv(socket, block.data(), block.size(), 0);
  if (got > 0) received.append(block.data(), got);
  return got > 0 || (got < 0 && (errno == EAGAIN || errno == EINTR));
}

bool send_whole(int socket, Clock::time_point deadline, std::string_view bytes) {
  while (!bytes.empty() && ready_before(deadline, socket, POLLOUT)) {
    const ssize_t sent = ::send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN && errno != EINTR) break;
    if (sent > 0) bytes.remove_prefix(sent);
  }
  return bytes.empty();
}

bool is_whole_head(std::string_view head) {
  return head.find("\n\r\n") != std::string_view::npos || head.find("\n\n") != std::string_view::npos;
}

HttpReply refusal_with(int status, const char* text) {
  return {status, "text/plain", std::make_shared<std::string>(text)};
}

std::string head_of(const HttpReply& reply) {
  return fmt::format(
      "HTTP/1.1 {} {}\r\nContent-Type: {}\r\nContent-Length: {}\r\nAllow: GET, HEAD\r\nCache-Control: no-store\r\n"
      "X-Content-Type-Options: nosniff\r\nConnection: close\r\n\r\n",
      reply.status, reply.status == 200 ? "OK" : "Error", reply.content_type, reply.body->size());
}

}  // namespace

struct HttpServer::State {
  std::optional<ServerDoor> door;
  std::shared_mutex mutex;
  std::function<HttpReply(const std::string&)> get;

  HttpReply reply_to(const std::string& head) {
    if (head.size() > kLongestRequestHead) return refusal_with(431, "The request is over the limit of 32 KiB.\n");
    const auto words = split(std::string_view(head).substr(0, head.find('\n')));
    if (words.size() != 3 || !words[2].starts_with("HTTP/1.")) return refusal_with(400, "This is not HTTP/1.\n");
    if (words[0] != "GET" && words[0] != "HEAD") return refusal_with(405, "This server is read-only.\n");
    const std::string path = printable(words[1].substr(0, words[1].find('?')));
    const std::shared_lock lock(mutex);
    return get ? get(path) : refusal_with(503, "This server is stopping.\n");
  }

  void answer(int socket) {
    std::string head;
    for (const auto deadline = Clock::now() + kTimeForRequest;
         !is_whole_head(head) && head.size() <= kLongestRequestHead;) {
      if (!receive_more(socket, deadline, head)) return;
    }
    const HttpReply reply = reply_to(head);
    const auto deadline = Clock::now() + kTimeForReply;
    if (send_whole(socket, deadline, head_of(reply)) && !head.starts_with("HEAD "))
      send_whole(socket, deadline, *reply.body);
    // Closing with a body unread would reset the connection, and the caller could lose the reply.
    ::shutdown(socket, SHUT_WR);
    for (const auto parting = Clock::now() + std::chrono::seconds(1); receive_more(socket, parting, head);)
      head.clear();
  }
};

HttpServer::HttpServer(const std::string& host, uint16_t port, std::function<HttpReply(const std::string&)> get)
    : state_(std::make_shared<State>()) {
  state_->get = std::move(get);
  const bool is_ipv6 = host.find(':') != std::string::npos;
  state_->door.emplace(fmt::format("{}:{}", is_ipv6 ? "[" + host + "]" : host, port), kMostHttpConnections);
  state_->door->open([this](int /*listener*/, int socket) {
    try {
      std::thread([state = state_, connection = UniqueFd(socket)] { state->answer(connection.get()); }).detach();
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): out of threads, the caller is hung up on
    }
  });
}

HttpServer::~HttpServer() {
  state_->door->close();
  const std::unique_lock lock(state_->mutex);
  state_->get = nullptr;
}

}  // namespace muster
