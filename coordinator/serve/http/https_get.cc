#include "coordinator/serve/http/https_get.h"

#include <fmt/core.h>
#include <httplib.h>

#include <future>
#include <thread>

#include "common/errors.h"
#include "coordinator/meeting/patience.h"

namespace muster {
namespace {

constexpr time_t kReplySeconds = 30;
constexpr size_t kMostReplyMib = 256;

HttpReply fetch(const HttpsRequest& request) {
  httplib::SSLClient client(request.host, request.port);
  client.set_ca_cert_path(request.authority_file);
  client.enable_server_certificate_verification(true);
  client.set_bearer_token_auth(request.token);
  client.set_connection_timeout(kReplySeconds);
  client.set_read_timeout(kReplySeconds);
  std::string body;
  const auto fits = [&] { return body.size() <= kMostReplyMib << 20U; };
  const httplib::ContentReceiver receive = [&](const char* data, size_t size) {
    body.append(data, size);
    return fits();
  };
  auto result = client.Get(request.path, httplib::Params(request.query.begin(), request.query.end()),
                           httplib::Headers{{"Accept", "application/json"}}, receive);
  if (!fits())
    throw InputError(fmt::format("the answer of {} is over the limit of {} MiB", request.host, kMostReplyMib));
  if (!result) {
    throw InputError(
        fmt::format("cannot ask {}, port {}: {}", request.host, request.port, httplib::to_string(result.error())));
  }
  return {.status = result->status, .body = std::make_shared<std::string>(std::move(body))};
}

}  // namespace

HttpReply https_get(const HttpsRequest& request, const std::atomic<bool>& cancel) {
  std::packaged_task task([request] { return fetch(request); });
  auto reply = task.get_future();
  std::thread(std::move(task)).detach();  // the library cannot cancel a connection that is being made
  const auto patience = Patience::of(2 * kReplySeconds, &cancel);
  while (reply.wait_for(kWaitStep) != std::future_status::ready) {
    if (patience.over()) throw InputError(fmt::format("{} gave no answer in time", request.host));
  }
  return reply.get();
}

}  // namespace muster
