#include "coordinator/run/agent_link.h"

#include <grpcpp/grpcpp.h>

#include <vector>

#include "common/channel.h"
#include "common/failure.h"
#include "common/printable_message.h"
#include "common/text.h"
#include "muster/v1/agent.grpc.pb.h"

namespace muster {
namespace {

std::string grpc_target(std::string endpoint) {
  if (endpoint.starts_with("unix:/")) return endpoint;
  if (const size_t zone = endpoint.find('%'); zone != std::string::npos) endpoint.insert(zone + 1, "25");
  return "dns:///" + endpoint;
}

// From "ipv4:10.0.0.7:7341" or "ipv6:%5Bfd00::7%5D:7341".
std::string address_of_peer(const std::string& peer) {
  if (!peer.starts_with("ipv")) return "";
  const size_t start = peer.find(':') + 1;
  std::string address = peer.substr(start, peer.rfind(':') - start);
  if (address.starts_with("%5B")) address = address.substr(3, address.size() - 6);
  if (address.starts_with('[')) address = address.substr(1, address.size() - 2);
  return printable(address);
}

// gRPC has one code for all of these, so only its text tells them apart.
v1::Absence absence_for(const grpc::Status& status) {
  const std::string text = lower(status.error_message());
  const auto mentions = [&](std::string_view word) { return text.find(word) != std::string::npos; };
  // These quote the host's name, which may hold any of the words below.
  const bool unresolved = mentions("dns resolution failed") || mentions("errors resolving");
  const bool answered = status.error_code() != grpc::StatusCode::UNAVAILABLE || mentions("handshake") ||
                        mentions("ssl") || mentions("socket closed") || mentions("reset by peer") || mentions("http") ||
                        mentions("broken pipe");
  const size_t last_error = status.error_message().find("last error: ");
  v1::Absence absence;
  absence.set_kind(answered && !unresolved ? v1::Absence::REJECTED : v1::Absence::UNREACHABLE);
  absence.set_detail(
      printable(status.error_message().substr(last_error == std::string::npos ? 0 : last_error + 12, 300)));
  if (status.ok()) absence.set_detail("the agent ended the session");
  return absence;
}

// A node may be broken, or someone else's by now.
void make_harmless(v1::Event& event) {
  if (make_printable(event)) return;
  *event.mutable_outcome() = failed_outcome(
      event.outcome().task_id(), make_failure(v1::Failure::UNAVAILABLE, "this release cannot read the agent's answer"));
}

// Destroying the last channel joins gRPC's callback threads, so a stream must not be destroyed on one of them.
// Finished streams wait here until the next link is made.
class FinishedStreams {
 public:
  void keep(std::shared_ptr<void> stream) {
    const std::lock_guard lock(mutex_);
    streams_.push_back(std::move(stream));
  }

  std::vector<std::shared_ptr<void>> take() {
    const std::lock_guard lock(mutex_);
    return std::exchange(streams_, {});
  }

 private:
  std::mutex mutex_;
  std::vector<std::shared_ptr<void>> streams_;
};

FinishedStreams& finished_streams() {
  static auto* streams = new FinishedStreams;  // callbacks may outlive static destructors
  return *streams;
}

}  // namespace

void Mailbox::post(Letter letter) {
  const std::lock_guard lock(mutex_);
  letters_.push_back(std::move(letter));
  arrived_.notify_one();
}

std::deque<Letter> Mailbox::collect(std::chrono::milliseconds patience) {
  std::unique_lock lock(mutex_);
  arrived_.wait_for(lock, patience, [&] { return !letters_.empty(); });
  return std::exchange(letters_, {});
}

struct Dialer::Settings {
  std::shared_ptr<grpc::ChannelCredentials> credentials;
  grpc::ChannelArguments arguments;
};

Dialer::Dialer(const std::optional<TlsFiles>& tls) : settings_(std::make_shared<Settings>()) {
  auto& arguments = settings_->arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);  // so that a second try is not held by the first's back-off
  // Probing for a window would add a ping and its answer to most messages.
  arguments.SetInt(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  arguments.SetInt(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, 1 << 20U);
  arguments.SetInt(GRPC_ARG_ENABLE_CHANNELZ, 0);
  arguments.SetMaxReceiveMessageSize(kMaxMessageBytes);
  if (!tls) {
    settings_->credentials = grpc::InsecureChannelCredentials();
    return;
  }
  arguments.SetSslTargetNameOverride(kAgentCertificateName);
  const TlsFiles files = tls->newest();
  settings_->credentials = grpc::SslCredentials({files.authority, files.key, files.certificate});
}

// It keeps itself alive until gRPC is done with it, so that dropping a link never waits for the network.
class AgentLink::Stream final : public grpc::ClientBidiReactor<v1::Command, v1::Event> {
 public:
  Stream(uint64_t id, std::shared_ptr<Mailbox> mailbox) : id_(id), mailbox_(std::move(mailbox)) {}

  void start(std::shared_ptr<Stream> self, const std::shared_ptr<grpc::Channel>& channel) {
    self_ = std::move(self);
    stub_ = v1::Agent::NewStub(channel);
    stub_->async()->Session(&context_, this);
    AddHold();  // for writes, which start outside gRPC's callbacks
    StartRead(&incoming_);
    StartCall();
  }

  void send(const v1::Command& command) {
    std::unique_lock lock(mutex_);
    if (ended_) return;
    outgoing_.push_back(command);
    if (outgoing_.size() > 1) return;
    const v1::Command* first = &outgoing_.front();
    lock.unlock();
    StartWrite(first);
  }

  void cancel() { context_.TryCancel(); }

 private:
  void OnWriteDone(bool ok) override {
    std::unique_lock lock(mutex_);
    outgoing_.pop_front();
    if (!ok || ended_) outgoing_.clear();
    const v1::Command* next = outgoing_.empty() ? nullptr : &outgoing_.front();
    const bool last = ended_;
    lock.unlock();
    if (next != nullptr) StartWrite(next);
    if (last) RemoveHold();
  }

  void OnReadDone(bool ok) override {
    if (ok) {
      make_harmless(incoming_);
      const std::string peer = incoming_.has_opened() ? address_of_peer(context_.peer()) : "";
      mailbox_->post({.link = id_, .event = std::move(incoming_), .peer = peer});
      StartRead(&incoming_);
      return;
    }
    std::unique_lock lock(mutex_);
    ended_ = true;
    const bool writing = !outgoing_.empty();
    lock.unlock();
    if (!writing) RemoveHold();
  }

  void OnDone(const grpc::Status& status) override {
    mailbox_->post(
        {.link = id_, .end = absence_for(status), .cancelled = status.error_code() == grpc::StatusCode::CANCELLED});
    finished_streams().keep(std::move(self_));
  }

  uint64_t id_;
  std::shared_ptr<Mailbox> mailbox_;
  std::shared_ptr<Stream> self_;
  std::unique_ptr<v1::Agent::Stub> stub_;
  grpc::ClientContext context_;
  v1::Event incoming_;
  std::mutex mutex_;
  std::deque<v1::Command> outgoing_;  // the first is being written
  bool ended_ = false;
};

AgentLink::AgentLink(const Dialer& dialer, const std::string& endpoint, uint64_t id, std::shared_ptr<Mailbox> mailbox)
    : stream_(std::make_shared<Stream>(id, std::move(mailbox))) {
  const auto finished = finished_streams().take();
  const auto& settings = *dialer.settings_;
  stream_->start(stream_, grpc::CreateCustomChannel(grpc_target(endpoint), settings.credentials, settings.arguments));
}

AgentLink::~AgentLink() { stream_->cancel(); }

void AgentLink::send(const v1::Command& command) { stream_->send(command); }

}  // namespace muster
