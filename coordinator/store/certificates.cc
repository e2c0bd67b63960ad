#include "coordinator/store/certificates.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <stdexcept>

#include "common/errors.h"
#include "common/files.h"
#include "common/text.h"
#include "common/unique_fd.h"
#include "coordinator/store/certificate_renewal.h"

namespace muster {
namespace {

template <auto kFree>
struct FreeWith {
  void operator()(auto* object) const { kFree(object); }
};

template <typename Object, auto kFree>
using Owned = std::unique_ptr<Object, FreeWith<kFree>>;
using Key = Owned<EVP_PKEY, EVP_PKEY_free>;
using Certificate = Owned<X509, X509_free>;
using Bio = Owned<BIO, BIO_free>;

struct Identity {
  Key key;
  Certificate certificate;
};

using Extensions = std::initializer_list<std::pair<int, std::string>>;

void require_openssl(bool worked) {
  if (!worked) throw std::runtime_error("OpenSSL could not make a certificate");
}

// Self-signed when there is no issuer.
Identity issue(const std::string& name, const Identity* issuer, Extensions extensions) {
  constexpr long kDay = 86400;
  constexpr int kValidDays = 3650;
  Identity made{Key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256")), Certificate(X509_new())};
  X509* certificate = made.certificate.get();
  const Identity& signer = issuer != nullptr ? *issuer : made;
  uint64_t serial = 0;
  require_openssl(made.key && certificate != nullptr &&
                  RAND_bytes(reinterpret_cast<unsigned char*>(&serial), sizeof serial) == 1);
  X509_set_version(certificate, X509_VERSION_3);
  ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), serial | 1U);
  X509_gmtime_adj(X509_getm_notBefore(certificate), -kDay);  // a node's clock may be behind
  X509_time_adj_ex(X509_getm_notAfter(certificate), kValidDays, 0, nullptr);
  X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC,
                             reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1, 0);
  X509_set_issuer_name(certificate, X509_get_subject_name(signer.certificate.get()));
  X509_set_pubkey(certificate, made.key.get());

  X509V3_CTX context{};
  X509V3_set_ctx(&context, signer.certificate.get(), certificate, nullptr, nullptr, 0);
  for (const auto& [kind, value] : extensions) {
    const Owned<X509_EXTENSION, X509_EXTENSION_free> extension(
        X509V3_EXT_conf_nid(nullptr, &context, kind, value.c_str()));
    require_openssl(extension && X509_add_ext(certificate, extension.get(), -1) == 1);
  }
  require_openssl(X509_sign(certificate, signer.key.get(), EVP_sha256()) > 0);
  return made;
}

template <typename Write>
void write_pem(const std::filesystem::path& path, mode_t mode, Write write) {
  const UniqueFd file(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (!file || write(Bio(BIO_new_fd(file.get(), BIO_NOCLOSE)).get()) != 1) {
    throw InputError(fmt::format("cannot write {}: {}", printable(path.string()), std::strerror(errno)));
  }
}

Identity make_authority(const std::string& name) {
  return issue(name, nullptr,
               {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                {NID_key_usage, "critical,keyCertSign"},
                {NID_subject_key_identifier, "hash"}});
}

void write_role(const std::filesystem::path& folder, const Identity& authority, const std::string& name,
                const char* usage, std::initializer_list<const Identity*> trusted) {
  const Identity own = issue(name, &authority,
                             {{NID_basic_constraints, "critical,CA:FALSE"},
                              {NID_key_usage, "critical,digitalSignature"},
                              {NID_ext_key_usage, usage},
                              {NID_authority_key_identifier, "keyid"},
                              {NID_subject_alt_name, "DNS:" + name}});
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) throw InputError(fmt::format("cannot make {}: {}", printable(folder.string()), error.message()));
  write_pem(folder / "ca.crt", 0644, [&](BIO* out) {
    const auto write = [&](const Identity* each) { return PEM_write_bio_X509(out, each->certificate.get()) == 1; };
    return std::ranges::all_of(trusted, write) ? 1 : 0;
  });
  write_pem(folder / "tls.crt", 0644, [&](BIO* out) { return PEM_write_bio_X509(out, own.certificate.get()); });
  write_pem(folder / "tls.key", 0600, [&](BIO* out) {
    return PEM_write_bio_PrivateKey(out, own.key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  });
}

Bio reader_of(const std::string& pem) { return Bio(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size()))); }

int no_password(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*user*/) { return -1; }

std::string flaw_in_role(X509* own, TlsRole role) {
  const auto named = [&](const char* name) { return X509_check_host(own, name, 0, 0, nullptr) == 1; };
  const bool serves = X509_check_purpose(own, X509_PURPOSE_SSL_SERVER, 0) == 1;
  const bool calls = X509_check_purpose(own, X509_PURPOSE_SSL_CLIENT, 0) == 1;
  const auto use = [](const char* folder) {
    return fmt::format("tls.crt is for the other side; use the {} folder of `muster certs`", folder);
  };
  if (role == TlsRole::kAgent && (!serves || (named(kServerCertificateName) && !named(kAgentCertificateName))))
    return use("agent/");
  if (role == TlsRole::kCoordinator && (!calls || named(kReaderCertificateName))) return use("coordinator/");
  if (role == TlsRole::kCaller && !calls) return use("coordinator/ or reader/");
  if (role == TlsRole::kServer && !(serves && calls && named(kServerCertificateName)))
    return use("server/") + "; if your set has none, make a new set";
  return "";
}

void refuse_older_set(std::filesystem::path folder) {
  if (!folder.has_filename()) folder = folder.parent_path();
  std::error_code ignored;
  const auto has = [&](const std::filesystem::path& role) {
    return std::filesystem::exists(folder.parent_path() / role / "tls.crt", ignored);
  };
  const bool is_newer_role = folder.filename() == "server" || folder.filename() == "reader";
  if (!is_newer_role || std::filesystem::exists(folder, ignored) || !(has("agent") || has("coordinator"))) return;
  throw InputError(fmt::format(
      "{} is missing: copy it from the set that `muster certs` wrote. If that set has only agent/ and coordinator/, "
      "make a new one, and replace all its folders",
      printable(folder.string())));
}

std::string flaw_in(const TlsFiles& files, TlsRole role) {
  const Certificate authority(PEM_read_bio_X509(reader_of(files.authority).get(), nullptr, no_password, nullptr));
  const Certificate own(PEM_read_bio_X509(reader_of(files.certificate).get(), nullptr, no_password, nullptr));
  const Key key(PEM_read_bio_PrivateKey(reader_of(files.key).get(), nullptr, no_password, nullptr));
  if (!authority) return "ca.crt is not a PEM certificate";
  if (!own) return "tls.crt is not a PEM certificate";
  if (!key) return "tls.key is not a PEM key without a password";
  if (X509_check_private_key(own.get(), key.get()) != 1) return "tls.key is not the key of tls.crt";
  if (X509_cmp_current_time(X509_get0_notAfter(own.get())) < 0) return "tls.crt has expired";
  if (X509_cmp_current_time(X509_get0_notBefore(own.get())) > 0)
    return "tls.crt is not valid yet; check this machine's clock";
  return flaw_in_role(own.get(), role);
}

}  // namespace

void write_certificates(const std::filesystem::path& folder) {
  for (const char* role : {"agent", "coordinator", "server", "reader"}) {
    if (list_directory(folder / role).empty()) continue;
    throw InputError(
        fmt::format("{} is not empty, and new certificates would lock out agents that have the old; name a new folder",
                    printable((folder / role).string())));
  }
  const Identity authority = make_authority("Muster authority");
  // An agent obeys every client of its authority, so readers have another, which only the server trusts.
  const Identity of_readers = make_authority("Muster readers' authority");
  write_role(folder / "agent", authority, kAgentCertificateName, "serverAuth", {&authority});
  write_role(folder / "coordinator", authority, kCoordinatorCertificateName, "clientAuth", {&authority});
  write_role(folder / "server", authority, kServerCertificateName, "serverAuth,clientAuth", {&authority, &of_readers});
  write_role(folder / "reader", of_readers, kReaderCertificateName, "clientAuth", {&authority});
}

TlsFiles read_tls_folder(const std::filesystem::path& folder, TlsRole role, TlsVetting vetting) {
  refuse_older_set(folder);
  const auto read = [folder, role, vetting] {
    TlsFiles files{read_text_file(folder / "ca.crt", 1), read_text_file(folder / "tls.crt", 1),
                   read_text_file(folder / "tls.key", 1)};
    // gRPC takes an empty text for none given, and would then trust the system's authorities.
    const bool has_all = !files.authority.empty() && !files.certificate.empty() && !files.key.empty();
    if (vetting == TlsVetting::kLeftToHandshake && has_all) return files;
    if (const std::string flaw = flaw_in(files, role); !flaw.empty())
      throw InputError(fmt::format("{}: {}", printable(folder.string()), flaw));
    return files;
  };
  TlsFiles files = read();
  files.follow = follow_tls_folder(folder, files, read);
  return files;
}

}  // namespace muster
