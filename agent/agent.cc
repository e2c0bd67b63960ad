#include "agent/agent.h"

#include <fmt/core.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "agent/lease.h"
#include "agent/session.h"
#include "common/channel.h"
#include "common/errors.h"
#include "common/files.h"
#include "common/install.h"
#include "common/numbers.h"
#include "common/text.h"
#include "muster/v1/agent.grpc.pb.h"

namespace muster {
namespace {

using namespace std::chrono_literals;
using CommandStream = grpc::ServerReaderWriter<v1::Event, v1::Command>;

// Ends a stream whose coordinator has frozen or been cut off.
class Watchdog {
 public:
  explicit Watchdog(grpc::ServerContext& context) : thread_([this, &context] { watch(context); }) {}
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog() {
    update([&] { dismissed_ = true; });
    thread_.join();
  }

  void extend(std::chrono::milliseconds time) {
    update([&] { expiry_ = Clock::now() + time; });
  }

 private:
  void update(const std::function<void()>& change) {
    const std::lock_guard lock(mutex_);
    change();
    changed_.notify_all();
  }

  void watch(grpc::ServerContext& context) {
    std::unique_lock lock(mutex_);
    while (!dismissed_ && Clock::now() < expiry_) changed_.wait_until(lock, Clock::time_point(expiry_));
    if (!dismissed_) context.TryCancel();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  Clock::time_point expiry_ = Clock::now() + 10s;
  bool dismissed_ = false;
  std::thread thread_;
};

class AgentService final : public v1::Agent::Service {
 public:
  explicit AgentService(AgentOptions options) : options_(std::move(options)) {}

  grpc::Status Session(grpc::ServerContext* context, CommandStream* stream) override {
    Watchdog watchdog(*context);
    v1::Command first;
    if (!stream->Read(&first) || !first.has_open()) {
      return {grpc::StatusCode::INVALID_ARGUMENT, "a session starts with Open"};
    }
    if (first.open().peek()) {
      stream->Write(greeting());
      return grpc::Status::OK;
    }
    if (const auto holder = lease_.acquire(first.open(), [context] { context->TryCancel(); })) {
      v1::Event event;
      *event.mutable_busy() = *holder;
      stream->Write(event);
      return grpc::Status::OK;
    }
    const std::string run =
        fmt::format("run {} of {}", in_quotes(first.open().run_id()), in_quotes(first.open().holder()));
    log(run + " started");
    serve(*stream, watchdog, std::clamp<std::chrono::milliseconds>(1ms * first.open().lease_ms(), 1s, 60s));
    lease_.release();
    log(run + " ended");
    return grpc::Status::OK;
  }

 private:
  v1::Event greeting() const {
    v1::Event event;
    event.mutable_opened()->set_name(options_.name);
    event.mutable_opened()->set_version(std::string(muster_version()));
    event.mutable_opened()->set_boot_id(read_value("/proc/sys/kernel/random/boot_id"));
    return event;
  }

  void serve(CommandStream& stream, Watchdog& watchdog, std::chrono::milliseconds lease_time) {
    std::mutex write_mutex;
    const auto emit = [&](const v1::Event& event) {
      const std::lock_guard lock(write_mutex);
      stream.Write(event);
    };
    emit(greeting());

    muster::Session session(emit, options_.job_trust);
    v1::Command command;
    for (watchdog.extend(lease_time); stream.Read(&command); watchdog.extend(lease_time)) session.handle(command);
    lease_.begin_release();
  }

  void log(const std::string& line) const {
    if (options_.log) options_.log(line);
  }

  AgentOptions options_;
  Lease lease_;
};

std::shared_ptr<grpc::ServerCredentials> server_credentials(const std::optional<TlsFiles>& tls) {
  if (!tls) return grpc::InsecureServerCredentials();
  // Verification includes the key usage, which keeps an agent's certificate from driving another agent.
  grpc::SslServerCredentialsOptions options(GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  options.pem_root_certs = tls->authority;
  options.pem_key_cert_pairs.push_back({tls->key, tls->certificate});
  return grpc::SslServerCredentials(options);
}

}  // namespace

struct Agent::Server {
  std::unique_ptr<grpc::Service> service;
  std::unique_ptr<grpc::Server> server;
};

Agent::Agent(const AgentOptions& options) : server_(std::make_unique<Server>()) {
  server_->service = std::make_unique<AgentService>(options);
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  builder.AddListeningPort(options.listen, server_credentials(options.tls));
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);  // or a second agent would silently share the port
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 60000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 20000);
  builder.SetMaxReceiveMessageSize(kMaxMessageBytes);
  builder.RegisterService(server_->service.get());
  server_->server = builder.BuildAndStart();
  if (!server_->server) {
    throw InputError(
        fmt::format("cannot listen on {}: the port is in use, or the address is not this machine's", options.listen));
  }
}

Agent::~Agent() { server_->server->Shutdown(std::chrono::system_clock::now()); }

}  // namespace muster
