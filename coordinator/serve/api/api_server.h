#pragma once

#include <memory>

#include "coordinator/serve/station.h"

namespace muster {

// Every registered service, with the standard health service and reflection. It serves until it is destroyed.
class ApiServer {
 public:
  // Throws InputError when it cannot listen.
  explicit ApiServer(Station& station);
  ApiServer(const ApiServer&) = delete;
  ApiServer& operator=(const ApiServer&) = delete;
  ~ApiServer();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace muster
