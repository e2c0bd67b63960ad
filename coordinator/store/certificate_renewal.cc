#include "coordinator/store/certificate_renewal.h"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509_vfy.h>

#include <cstdio>
#include <memory>
#include <mutex>
#include <string>

#include "common/errors.h"
#include "common/files.h"
#include "common/text.h"

namespace muster {
namespace {

using Chain = std::unique_ptr<STACK_OF(X509), void (*)(STACK_OF(X509)*)>;

// Empty when one of them is damaged or cut short.
Chain chain_in(const std::string& pem) {
  Chain chain(sk_X509_new_null(), [](STACK_OF(X509) * all) { sk_X509_pop_free(all, X509_free); });
  const std::unique_ptr<BIO, decltype(&BIO_free)> text(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())),
                                                       BIO_free);
  ERR_clear_error();
  while (X509* next = PEM_read_bio_X509(text.get(), nullptr, nullptr, nullptr)) sk_X509_push(chain.get(), next);
  if (ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE) chain.reset();
  return chain;
}

bool signed_by_own_authority(const TlsFiles& files) {
  const Chain authorities = chain_in(files.authority);
  const Chain own = chain_in(files.certificate);
  if (!authorities || !own) return false;
  const std::unique_ptr<X509_STORE_CTX, decltype(&X509_STORE_CTX_free)> check(X509_STORE_CTX_new(),
                                                                              X509_STORE_CTX_free);
  if (X509_STORE_CTX_init(check.get(), nullptr, sk_X509_value(own.get(), 0), own.get()) != 1) return false;
  X509_STORE_CTX_set0_trusted_stack(check.get(), authorities.get());
  X509_STORE_CTX_set_flags(check.get(), X509_V_FLAG_NO_CHECK_TIME | X509_V_FLAG_PARTIAL_CHAIN);
  return X509_verify_cert(check.get()) == 1;
}

class TlsFolder {
 public:
  TlsFolder(std::filesystem::path folder, TlsFiles first, std::function<TlsFiles()> read)
      : folder_(std::move(folder)), read_(std::move(read)), good_(std::move(first)) {}

  TlsFiles newest() {
    const std::lock_guard lock(mutex_);
    // This runs for every connection, so unchanged files cost only their reading.
    if (std::string seen = contents(); seen != seen_ || !complaint_.empty()) {
      seen_ = std::move(seen);
      take_up();
      ERR_clear_error();  // TLS on this thread would take OpenSSL's leftovers for its own
    }
    return good_;
  }

 private:
  std::string contents() const {
    std::string all;
    for (const char* name : {"ca.crt", "tls.crt", "tls.key"}) all += read_system_file(folder_ / name).value_or("");
    return all;
  }

  void take_up() {
    try {
      TlsFiles found = read_();
      if (!found.same_as(good_)) {
        require_whole(found);
        good_ = std::move(found);
        say(fmt::format("now using the new certificates of {}", printable(folder_.string())));
      }
      complaint_.clear();
    } catch (const InputError& error) {
      if (complaint_ != error.what()) say(fmt::format("keeping the old certificates: {}", error.what()));
      complaint_ = error.what();
    }
  }

  // A site may have one authority for agents and another for coordinators, and then this cannot be asked.
  void require_whole(const TlsFiles& found) const {
    const std::string folder = printable(folder_.string());
    if (!chain_in(found.authority) || !chain_in(found.certificate))
      throw InputError(folder + ": ca.crt or tls.crt is damaged or cut short");
    if (signed_by_own_authority(good_) && !signed_by_own_authority(found))
      throw InputError(folder + ": tls.crt is not signed by an authority of ca.crt");
  }

  static void say(const std::string& line) { std::fprintf(stderr, "muster: %s\n", line.c_str()); }

  const std::filesystem::path folder_;
  const std::function<TlsFiles()> read_;
  std::mutex mutex_;
  TlsFiles good_;
  std::string seen_;
  std::string complaint_;
};

}  // namespace

std::function<TlsFiles()> follow_tls_folder(const std::filesystem::path& folder, const TlsFiles& first,
                                            std::function<TlsFiles()> read) {
  return [state = std::make_shared<TlsFolder>(folder, first, std::move(read))] { return state->newest(); };
}

}  // namespace muster
