#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

namespace muster {

struct HttpReply {
  int status = 0;
  std::string content_type;
  // Shared, since one large page goes to many readers.
  std::shared_ptr<const std::string> body;
};

// Answers GET and HEAD, and nothing else, until it is destroyed.
class HttpServer {
 public:
  // Any thread may call `get`. Throws InputError when it cannot listen.
  HttpServer(const std::string& host, uint16_t port, std::function<HttpReply(const std::string& path)> get);
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  // Waits for the calls of `get`, and for no reader.
  ~HttpServer();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace muster
