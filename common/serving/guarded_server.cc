#include "common/serving/guarded_server.h"

#include <fmt/core.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/resource_quota.h>

#include "common/errors.h"
#include "common/serving/door.h"
#include "common/serving/server_credentials.h"
#include "common/text.h"

namespace muster {
namespace {

void apply_limits(const ServerLimits& limits, grpc::ServerBuilder& builder) {
  constexpr int kMostCallsOfOneConnection = 16;
  grpc::ResourceQuota quota;
  builder.SetResourceQuota(quota.SetMaxThreads(limits.calls).Resize(limits.buffer_mib << 20U));
  builder.SetMaxReceiveMessageSize(limits.message_mib << 20U);
  // gRPC 1.51 holds a message against its limit only after it has inflated all of it.
  for (const auto method : {GRPC_COMPRESS_DEFLATE, GRPC_COMPRESS_GZIP})
    builder.SetCompressionAlgorithmSupportStatus(method, false);
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, kMostCallsOfOneConnection);
  builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, 30000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 60000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 20000);
}

}  // namespace

struct GuardedServer::Parts {
  std::string listen;
  grpc::ServerBuilder builder;
  std::optional<ServerDoor> door;
  std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> acceptor;
  std::shared_ptr<grpc::ServerCredentials> credentials;
  std::unique_ptr<grpc::Server> server;
};

GuardedServer::GuardedServer(const std::string& listen, const std::optional<TlsFiles>& tls,
                             const ServerLimits& limits) {
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  parts_ = std::make_unique<Parts>();
  parts_->listen = listen;
  parts_->credentials = tls ? mutual_tls_credentials(*tls) : grpc::InsecureServerCredentials();
  auto& builder = parts_->builder;
  apply_limits(limits, builder);
  if (listen.starts_with("unix:")) {
    builder.AddListeningPort(listen, parts_->credentials);
    return;
  }
  // An older connection finishes its calls and starts no more, so a replaced certificate soon opens nothing.
  builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_AGE_MS, 60000);
  parts_->door.emplace(listen, limits.connections);
  parts_->acceptor = builder.experimental().AddExternalConnectionAcceptor(
      grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD, parts_->credentials);
}

GuardedServer::~GuardedServer() {
  if (parts_->door) parts_->door->close();
  if (parts_->server) parts_->server->Shutdown(std::chrono::system_clock::now());
}

void GuardedServer::start(const std::vector<grpc::Service*>& services) {
  for (auto* service : services) parts_->builder.RegisterService(service);
  parts_->server = parts_->builder.BuildAndStart();
  if (!parts_->server) throw InputError(fmt::format("cannot listen on {}", printable(parts_->listen)));
  if (!parts_->door) return;
  parts_->door->open([this](int listener, int socket) {
    grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters connection;
    connection.listener_fd = listener;
    connection.fd = socket;
    parts_->acceptor->HandleNewConnection(&connection);
  });
}

uint16_t GuardedServer::port() const { return parts_->door ? parts_->door->port() : 0; }

std::shared_ptr<void> GuardedServer::keep_connection(const std::string& peer) const {
  const auto address = TcpEnd::of_peer(peer);
  return address && parts_->door ? parts_->door->keep(*address) : nullptr;
}

std::optional<uid_t> GuardedServer::local_caller(const std::string& peer) const {
  if (!parts_->door) return std::nullopt;
  const auto address = TcpEnd::of_peer(peer);
  const auto reached = address ? parts_->door->reached_by(*address) : std::nullopt;
  return address && reached ? local_owner(*address, *reached) : kUnknownCaller;
}

}  // namespace muster
