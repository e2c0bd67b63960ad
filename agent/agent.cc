#include "agent/agent.h"

#include <fmt/core.h>
#include <grpcpp/grpcpp.h>
#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

#include "agent/lease.h"
#include "agent/session.h"
#include "common/files.h"
#include "common/install.h"
#include "common/numbers.h"
#include "common/serving/guarded_server.h"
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
    {
      const std::lock_guard lock(mutex_);
      dismissed_ = true;
    }
    changed_.notify_all();
    thread_.join();
  }

  void extend(std::chrono::milliseconds time) {
    const std::lock_guard lock(mutex_);
    const auto earlier = std::exchange(expiry_, Clock::now() + time);
    if (expiry_ < earlier) changed_.notify_all();  // a later one is seen when the old one passes
  }

 private:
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
  AgentService(AgentOptions options, const GuardedServer& server) : options_(std::move(options)), server_(server) {}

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
    const auto kept = server_.keep_connection(context->peer());
    if (const auto holder = lease_.acquire(first.open(), [context] { context->TryCancel(); })) {
      v1::Event event;
      *event.mutable_busy() = *holder;
      stream->Write(event);
      return grpc::Status::OK;
    }
    const std::string run =
        fmt::format("run {} of {}", in_quotes(first.open().run_id()), in_quotes(first.open().holder()));
    const JobTrust trust = trust_for(context->peer());
    log(run + " started" + (trust.caller ? fmt::format(", with the rights of user {}", *trust.caller) : ""));
    serve(*stream, trust, watchdog, std::clamp<std::chrono::milliseconds>(1ms * first.open().lease_ms(), 1s, 60s));
    lease_.release();
    log(run + " ended");
    if (options_.after_run) options_.after_run();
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

  // Without TLS, root's agent must not lend its rights to whoever has an account on the node.
  JobTrust trust_for(const std::string& peer) const {
    JobTrust trust = options_.job_trust;
    if (!options_.tls && ::geteuid() == 0) trust.caller = server_.local_caller(peer);
    if (trust.caller == 0U) trust.caller.reset();
    return trust;
  }

  void serve(CommandStream& stream, const JobTrust& trust, Watchdog& watchdog, std::chrono::milliseconds lease_time) {
    std::mutex write_mutex;
    const auto emit = [&](const v1::Event& event) {
      const std::lock_guard lock(write_mutex);
      stream.Write(event);
    };
    emit(greeting());

    muster::Session session(emit, trust);
    v1::Command command;
    for (watchdog.extend(lease_time); stream.Read(&command); watchdog.extend(lease_time)) session.handle(command);
    lease_.begin_release();
  }

  void log(const std::string& line) const {
    if (options_.log) options_.log(line);
  }

  AgentOptions options_;
  const GuardedServer& server_;
  Lease lease_;
};

}  // namespace

struct Agent::Server {
  explicit Server(const AgentOptions& options) : server(options.listen, options.tls) {}

  std::unique_ptr<grpc::Service> service;
  GuardedServer server;
};

Agent::Agent(const AgentOptions& options) : server_(std::make_unique<Server>(options)) {
  server_->service = std::make_unique<AgentService>(options, server_->server);
  server_->server.start({server_->service.get()});
}

Agent::~Agent() = default;

}  // namespace muster
