#include "coordinator/serve/api/client.h"

#include <absl/synchronization/notification.h>
#include <fmt/core.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>
#include <openssl/ssl.h>

#include <thread>

#include "common/errors.h"
#include "common/printable_message.h"
#include "common/text.h"
#include "coordinator/cli/run_options.h"
#include "coordinator/meeting/patience.h"
#include "muster/v1/serve.grpc.pb.h"

namespace muster {
namespace {

std::chrono::system_clock::time_point deadline_in(double seconds) {
  return std::chrono::system_clock::now() + std::chrono::milliseconds(static_cast<int64_t>(seconds * 1000));
}

// Each of these takes milliseconds at its first use: OpenSSL's tables, the clock that Abseil times when a thread first
// waits, and protobuf's descriptors. Here that happens while gRPC starts.
void warm_up_aside(bool with_tls) {
  if (with_tls) std::thread([] { SSL_CTX_free(SSL_CTX_new(TLS_client_method())); }).detach();
  std::thread([] {
    absl::Notification().WaitForNotificationWithTimeout(absl::Nanoseconds(1));
    for (const auto build : {v1::GiveWayReply::descriptor, v1::Standings::descriptor}) build();
  }).detach();
}

std::string coordinator_method(const char* name) { return fmt::format("/muster.v1.Coordinator/{}", name); }

}  // namespace

Flags server_flags() { return {{"server", "HOST[:PORT]", "A `muster serve` to ask (port 7340 by default)"}}; }

struct ServerClient::Connection {
  std::string address;
  std::optional<std::string> tls_folder;
  std::shared_ptr<grpc::Channel> channel;

  void require_ok(const grpc::Status& status, double timeout_s) const {
    if (status.ok()) return;
    try {
      if (tls_folder) read_tls_folder(*tls_folder, TlsRole::kCaller);
    } catch (const InputError& flaw) {
      throw OwnCertificateError(flaw.what());
    }
    const std::string& whole = status.error_message();
    const size_t last_error = whole.find("last error: ");
    const std::string detail = printable(whole.substr(last_error == std::string::npos ? 0 : last_error + 12, 500));
    switch (status.error_code()) {
      case grpc::StatusCode::INVALID_ARGUMENT:
      case grpc::StatusCode::PERMISSION_DENIED:
        throw InputError(fmt::format("the server at {} refuses: {}", address, detail));
      case grpc::StatusCode::DEADLINE_EXCEEDED:
        throw ServerError(fmt::format("the server at {} gave no answer in {:.3g} s", address, timeout_s));
      case grpc::StatusCode::UNAVAILABLE:
      case grpc::StatusCode::UNIMPLEMENTED:
        throw ServerError(fmt::format(
            "no `muster serve` that trusts this caller answers at {} ({}); see that it runs, and that both sides have "
            "folders of one `muster certs`",
            address, detail));
      default:
        throw ServerError(fmt::format("the server at {} did not finish: {}", address, detail));
    }
  }
};

ServerClient::ServerClient(const Settings& settings) : connection_(std::make_unique<Connection>()) {
  const Host host = address_setting(settings, "server", kServerPort);
  const auto tls =
      trust_of(settings, TlsRole::kCaller, host.is_loopback() ? nullptr : &host, TlsVetting::kLeftToHandshake);
  warm_up_aside(tls.has_value());
  if (tls) connection_->tls_folder = settings.text("tls-dir");
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1);
  arguments.SetMaxReceiveMessageSize(-1);  // the record of thousands of nodes is one message
  if (tls) arguments.SetSslTargetNameOverride(kServerCertificateName);
  const auto credentials =
      tls ? grpc::SslCredentials({tls->authority, tls->key, tls->certificate}) : grpc::InsecureChannelCredentials();
  connection_->address = host.endpoint();
  connection_->channel = grpc::CreateCustomChannel("dns:///" + host.endpoint(), credentials, arguments);
}

ServerClient::~ServerClient() = default;

v1::Record ServerClient::run(const v1::RunRequest& request, double timeout_s,
                             const std::function<void(const v1::Progress&)>& progress,
                             const std::atomic<bool>* interrupt) const {
  grpc::ClientContext context;
  context.set_deadline(deadline_in(timeout_s));
  const std::jthread hanging_up([&](const std::stop_token& ended) {
    if (interrupt == nullptr) return;
    while (!ended.stop_requested() && !*interrupt) std::this_thread::sleep_for(kWaitStep);
    if (*interrupt) context.TryCancel();
  });
  const auto stub = v1::Coordinator::NewStub(connection_->channel);
  const auto stream = stub->Run(&context, request);
  std::optional<v1::Record> record;
  for (v1::RunEvent event; stream->Read(&event);) {
    make_printable(event);
    if (event.has_progress() && progress) progress(event.progress());
    if (event.has_record()) record = std::move(*event.mutable_record());
  }
  const grpc::Status status = stream->Finish();
  if (record) return std::move(*record);
  if (interrupt != nullptr && *interrupt) throw ServerError("the run was interrupted, and the server keeps none of it");
  connection_->require_ok(status, timeout_s);
  throw ServerError(fmt::format("the server at {} sent no record", connection_->address));
}

void ServerClient::call(const std::string& method, const google::protobuf::Message& request,
                        google::protobuf::Message& reply, double timeout_s) const {
  using Message = google::protobuf::MessageLite;
  grpc::ClientContext context;
  context.set_deadline(deadline_in(timeout_s));
  grpc::CompletionQueue queue;
  grpc::Status status;
  {
    grpc::TemplatedGenericStub<Message, Message> stub(connection_->channel);
    const auto pending = stub.PrepareUnaryCall(&context, method, request, &queue);
    pending->StartCall();
    pending->Finish(&reply, &status, &status);
    queue.Shutdown();
    void* tag = nullptr;
    for (bool ok = false; queue.Next(&tag, &ok);) continue;
  }
  connection_->require_ok(status, timeout_s);
  make_printable(reply);
}

v1::Standings ServerClient::standings(const v1::StandingQuery& query, double timeout_s) const {
  v1::Standings reply;
  call(coordinator_method("GetStandings"), query, reply, timeout_s);
  return reply;
}

v1::Past ServerClient::past(const v1::HistoryQuery& query, double timeout_s) const {
  v1::Past reply;
  call(coordinator_method("GetPast"), query, reply, timeout_s);
  return reply;
}

v1::Record ServerClient::record(const v1::RecordQuery& query, double timeout_s) const {
  v1::Record reply;
  call(coordinator_method("GetRecord"), query, reply, timeout_s);
  return reply;
}

v1::Schedule ServerClient::schedule(double timeout_s) const {
  v1::Schedule reply;
  call(coordinator_method("GetSchedule"), v1::ScheduleQuery(), reply, timeout_s);
  return reply;
}

void ServerClient::give_way(const std::vector<std::string>& nodes, double timeout_s) const {
  v1::GiveWayRequest request;
  request.mutable_nodes()->Add(nodes.begin(), nodes.end());
  v1::GiveWayReply reply;
  call(coordinator_method("GiveWay"), request, reply, timeout_s);
}

}  // namespace muster
