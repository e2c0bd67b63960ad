#include "coordinator/serve/api/api_server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>

#include <algorithm>

#include "common/errors.h"
#include "common/text.h"
#include "coordinator/serve/api/service.h"
#include "coordinator/serve/options.h"
#include "coordinator/store/certificates.h"

namespace muster {
namespace {

std::shared_ptr<grpc::ServerCredentials> api_credentials(const std::optional<TlsFiles>& tls) {
  if (!tls) return grpc::InsecureServerCredentials();
  grpc::SslServerCredentialsOptions options(GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  options.pem_root_certs = tls->authority;
  options.pem_key_cert_pairs.push_back({tls->key, tls->certificate});
  return grpc::SslServerCredentials(options);
}

std::vector<ServicePointer (*)(Station&)>& service_registry() {
  static std::vector<ServicePointer (*)(Station&)> makers;
  return makers;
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
  std::unique_ptr<grpc::Server> server;
};

ApiServer::ApiServer(Station& station) : parts_(std::make_unique<Parts>()) {
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  const std::string listen = station.options().api.endpoint();
  builder.AddListeningPort(listen, api_credentials(station.options().tls));
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  for (const auto make : service_registry())
    builder.RegisterService(parts_->services.emplace_back(make(station)).get());
  parts_->server = builder.BuildAndStart();
  if (!parts_->server) throw InputError("cannot listen on " + listen + ": the port is in use");
}

ApiServer::~ApiServer() { parts_->server->Shutdown(std::chrono::system_clock::now()); }

}  // namespace muster
