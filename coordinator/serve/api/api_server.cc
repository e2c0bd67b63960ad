#include "coordinator/serve/api/api_server.h"

#include <grpcpp/grpcpp.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>

#include "common/errors.h"
#include "common/serving/guarded_server.h"
#include "common/text.h"
#include "coordinator/serve/api/service.h"
#include "coordinator/serve/options.h"
#include "coordinator/store/certificates.h"

namespace muster {
namespace {

// Every node's gate may call in the same second, as a large job starts.
constexpr ServerLimits kApiLimits{.connections = 16384, .calls = 2048, .message_mib = 16};

std::vector<ServicePointer (*)(Station&)>& service_registry() {
  static std::vector<ServicePointer (*)(Station&)> makers;
  return makers;
}

// The one of this process, for handlers, which get only their call.
std::atomic<const GuardedServer*>& api_port() {
  static std::atomic<const GuardedServer*> server = nullptr;
  return server;
}

// Agents would take root's server for root, so without TLS it runs nothing for the machine's other users.
bool would_borrow_root(const grpc::ServerContext& context, const GuardedServer& server) {
  const auto caller = context.auth_context();
  const bool has_certificate = caller && !caller->FindPropertyValues("x509_pem_cert").empty();
  return !has_certificate && ::geteuid() == 0 && server.local_caller(context.peer()).value_or(0) != 0;
}

}  // namespace

ServiceRegistration::ServiceRegistration(ServicePointer (*make)(Station&)) { service_registry().push_back(make); }

Role role_of(const grpc::ServerContext& context) {
  const auto caller = context.auth_context();
  if (!caller || caller->FindPropertyValues("x509_pem_cert").empty()) return Role::kOperator;
  const auto is_operators = [](const grpc::string_ref& name) {
    return name == kCoordinatorCertificateName || name == kServerCertificateName;
  };
  for (const char* property : {"x509_common_name", "x509_subject_alternative_name"}) {
    if (std::ranges::any_of(caller->FindPropertyValues(property), is_operators)) return Role::kOperator;
  }
  return Role::kReader;
}

grpc::Status answer_call(const grpc::ServerContext& context, Role needed, const std::function<void()>& work) {
  if (role_of(context) < needed) {
    return {grpc::StatusCode::PERMISSION_DENIED,
            "this certificate may only read; use the coordinator/ folder of `muster certs`"};
  }
  const GuardedServer* server = api_port();
  if (server != nullptr && needed == Role::kOperator && would_borrow_root(context, *server))
    return {grpc::StatusCode::PERMISSION_DENIED, "it runs as root without TLS, so other users may only read"};
  const auto kept = server != nullptr ? server->keep_connection(context.peer()) : nullptr;
  try {
    work();
    return grpc::Status::OK;
  } catch (const InputError& error) {
    return {grpc::StatusCode::INVALID_ARGUMENT, printable(error.what())};
  } catch (const std::exception& error) {
    return {grpc::StatusCode::INTERNAL, printable(error.what())};
  }
}

struct ApiServer::Parts {
  std::vector<ServicePointer> services;
  std::optional<GuardedServer> server;
};

ApiServer::ApiServer(Station& station) : parts_(std::make_unique<Parts>()) {
  std::vector<grpc::Service*> services;
  for (const auto make : service_registry()) services.push_back(parts_->services.emplace_back(make(station)).get());
  api_port() = &parts_->server.emplace(station.options().api.endpoint(), station.options().tls, kApiLimits);
  parts_->server->start(services);
}

ApiServer::~ApiServer() {
  parts_->server.reset();
  api_port() = nullptr;
}

}  // namespace muster
