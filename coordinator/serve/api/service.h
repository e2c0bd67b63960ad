// A further gRPC service of `muster serve` is one file that ends with its registration:
//
//   const ServiceRegistration kMyService([](Station& station) -> ServicePointer { ... });
#pragma once

#include <functional>
#include <memory>

#include "coordinator/serve/station.h"

namespace grpc {
class ServerContext;
class Service;
class Status;
}  // namespace grpc

namespace muster {

// In rising order. Without TLS every caller is an operator.
enum class Role { kReader, kOperator };

Role role_of(const grpc::ServerContext& context);

// Does the work if the caller has at least that role. An InputError becomes INVALID_ARGUMENT, and any other INTERNAL.
grpc::Status answer_call(const grpc::ServerContext& context, Role needed, const std::function<void()>& work);

using ServicePointer = std::unique_ptr<grpc::Service>;

struct ServiceRegistration {
  // `make` runs once, before the server listens, and may throw InputError. The station outlives the service.
  explicit ServiceRegistration(ServicePointer (*make)(Station& station));
};

}  // namespace muster
