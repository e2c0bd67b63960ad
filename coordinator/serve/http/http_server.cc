#include "coordinator/serve/http/http_server.h"

#include <fmt/core.h>
#include <httplib.h>

#include <shared_mutex>
#include <thread>

#include "common/errors.h"

namespace muster {

struct HttpServer::State {
  httplib::Server server;
  std::shared_mutex mutex;
  std::function<HttpReply(const std::string&)> get;

  HttpReply reply_to(const httplib::Request& request) {
    const auto refusal = [](int status, const char* text) {
      return HttpReply{status, "text/plain", std::make_shared<std::string>(text)};
    };
    if (request.method != "GET" && request.method != "HEAD") return refusal(405, "This server is read-only.\n");
    const std::shared_lock lock(mutex);
    return get ? get(request.path) : refusal(503, "This server is stopping.\n");
  }

  void answer(const httplib::Request& request, httplib::Response& response) {
    const HttpReply reply = reply_to(request);
    response.status = reply.status;
    response.set_header("Allow", "GET, HEAD");
    response.set_header("Cache-Control", "no-store");
    response.set_header("X-Content-Type-Options", "nosniff");
    // A body that is set whole would be compressed for each reader, which takes seconds for a large page.
    response.set_content_provider(reply.body->size(), reply.content_type.c_str(),  // NOLINT(*-redundant-string-cstr)
                                  [body = reply.body](size_t offset, size_t length, httplib::DataSink& sink) {
                                    if (offset >= body->size()) return false;
                                    return sink.write(body->data() + offset, std::min(length, body->size() - offset));
                                  });
  }
};

HttpServer::HttpServer(const std::string& host, uint16_t port, std::function<HttpReply(const std::string&)> get)
    : state_(std::make_shared<State>()) {
  constexpr time_t kRequestSeconds = 2;
  constexpr size_t kThreads = 16;
  state_->get = std::move(get);
  auto& server = state_->server;
  // The library's own choice is SO_REUSEPORT, with which a second server would silently share the port.
  server.set_socket_options([](socket_t socket) {
    const int on = 1;
    ::setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  });
  server.new_task_queue = [] { return new httplib::ThreadPool(kThreads); };
  server.set_keep_alive_max_count(1);
  server.set_keep_alive_timeout(kRequestSeconds);
  server.set_read_timeout(kRequestSeconds);
  // Before routing, so that no request's body is read.
  server.set_pre_routing_handler([state = state_.get()](const httplib::Request& request, httplib::Response& response) {
    state->answer(request, response);
    return httplib::Server::HandlerResponse::Handled;
  });
  if (!server.bind_to_port(host, port)) {
    throw InputError(fmt::format(
        "cannot listen for HTTP on {}, port {}: the port is in use, or the address is not this machine's", host, port));
  }
  std::thread([state = state_] { state->server.listen_after_bind(); }).detach();
}

HttpServer::~HttpServer() {
  state_->server.stop();
  const std::unique_lock lock(state_->mutex);
  state_->get = nullptr;
}

}  // namespace muster
