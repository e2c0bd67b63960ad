#include "coordinator/serve/api/api_server.h"

#include <grpcpp/grpcpp.h>
#include <grpcpp/impl/service_type.h>

#include <algorithm>
#include <optional>
#include <vector>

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
  std::optional<GuardedServer> server;
};

ApiServer::ApiServer(Station& station) : parts_(std::make_unique<Parts>()) {
  std::vector<grpc::Service*> services;
  for (const auto make : service_registry()) services.push_back(parts_->services.emplace_back(make(station)).get());
  parts_->server.emplace(station.options().api.endpoint(), station.options().tls, kApiLimits).start(services);
}

ApiServer::~ApiServer() = default;

}  // namespace muster
