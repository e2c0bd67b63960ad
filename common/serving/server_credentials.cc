// gRPC's file watcher would take up a half-replaced set, so this uses the C interface's callback, which the C++
// interface does not offer.
#include "common/serving/server_credentials.h"

#include <grpc/grpc.h>
#include <grpc/grpc_security.h>
#include <grpcpp/security/server_credentials.h>

#include <mutex>
#include <optional>
#include <type_traits>

#if __has_include(<grpc/credentials.h>)
#include <grpc/credentials.h>
#endif

namespace muster {
namespace {

class CertificateSource {
 public:
  explicit CertificateSource(TlsFiles first) : first_(std::move(first)) {}

  // Verification includes the key usage, which keeps an agent's certificate from driving another agent.
  grpc_server_credentials* make_credentials() {
    return grpc_ssl_server_credentials_create_with_options(
        grpc_ssl_server_credentials_create_options_using_config_fetcher(
            GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY, fetch, this));
  }

 private:
  static grpc_ssl_certificate_config_reload_status fetch(void* self, grpc_ssl_server_certificate_config** config) {
    auto& source = *static_cast<CertificateSource*>(self);
    const std::lock_guard lock(source.mutex_);
    const TlsFiles files = source.first_.newest();
    if (source.in_use_ && source.in_use_->same_as(files)) return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_UNCHANGED;
    source.in_use_ = files;
    const grpc_ssl_pem_key_cert_pair own{files.key.c_str(), files.certificate.c_str()};
    *config = grpc_ssl_server_certificate_config_create(files.authority.c_str(), &own, 1);
    return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_NEW;
  }

  const TlsFiles first_;
  std::mutex mutex_;
  std::optional<TlsFiles> in_use_;
};

// In older releases of gRPC, 1.51 among them, the base is an interface.
template <typename Base>
class ImplementedCredentials final : public Base {
 public:
  explicit ImplementedCredentials(std::unique_ptr<CertificateSource> source)
      : source_(std::move(source)), credentials_(source_->make_credentials(), grpc_server_credentials_release) {}

  void SetAuthMetadataProcessor(const std::shared_ptr<grpc::AuthMetadataProcessor>& /*processor*/) override {}

 private:
  int AddPortToServer(const std::string& address, grpc_server* server) override {
    return grpc_server_add_http2_port(server, address.c_str(), credentials_.get());
  }

  std::unique_ptr<CertificateSource> source_;
  std::unique_ptr<grpc_server_credentials, void (*)(grpc_server_credentials*)> credentials_;
};

// In newer ones it owns the C credentials.
template <typename Base>
class WrappedCredentials final : public Base {
 public:
  explicit WrappedCredentials(std::unique_ptr<CertificateSource> source)
      : Base(source->make_credentials()), source_(std::move(source)) {}

 private:
  std::unique_ptr<CertificateSource> source_;
};

}  // namespace

std::shared_ptr<grpc::ServerCredentials> mutual_tls_credentials(const TlsFiles& files) {
  using Base = grpc::ServerCredentials;
  using Credentials =
      std::conditional_t<std::is_abstract_v<Base>, ImplementedCredentials<Base>, WrappedCredentials<Base>>;
  return std::make_shared<Credentials>(std::make_unique<CertificateSource>(files));
}

}  // namespace muster
