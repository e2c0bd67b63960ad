#pragma once

#include <memory>

#include "common/tls_files.h"

namespace grpc {
class ServerCredentials;
}

namespace muster {

// Each handshake uses the newest good set of files, and needs a client's certificate from their authority.
// The result must outlive the server.
std::shared_ptr<grpc::ServerCredentials> mutual_tls_credentials(const TlsFiles& files);

}  // namespace muster
