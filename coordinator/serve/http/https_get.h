#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <string>

#include "coordinator/serve/http/http_server.h"

namespace muster {

struct HttpsRequest {
  std::string host;
  uint16_t port = 0;
  // The only authority that is trusted.
  std::string authority_file;
  std::string path;
  std::map<std::string, std::string> query;
  // A bearer token.
  std::string token;
};

// Throws InputError when no answer comes in time, or the flag is raised.
HttpReply https_get(const HttpsRequest& request, const std::atomic<bool>& cancel);

}  // namespace muster
