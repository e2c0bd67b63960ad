#pragma once

#include <filesystem>

#include "common/tls_files.h"

namespace muster {

// The server is `muster serve`, which also drives agents. Its caller is a coordinator or a reader.
enum class TlsRole { kAgent, kCoordinator, kServer, kCaller };

inline constexpr const char* kCoordinatorCertificateName = "muster-coordinator";
inline constexpr const char* kServerCertificateName = "muster-server";
inline constexpr const char* kReaderCertificateName = "muster-reader";

// Writes agent/, coordinator/, server/ and reader/, each with ca.crt, tls.crt and tls.key. The keys of their new
// authorities are dropped, so nothing more can be signed. Throws InputError rather than overwrite.
void write_certificates(const std::filesystem::path& folder);

// Vetting takes as long as a handshake, which would fail on the same flaws, but without naming them.
enum class TlsVetting { kWhole, kLeftToHandshake };

// Throws InputError when a file is missing or damaged, or the certificate is out of date,
// not for this key, or for the other role.
TlsFiles read_tls_folder(const std::filesystem::path& folder, TlsRole role, TlsVetting vetting = TlsVetting::kWhole);

}  // namespace muster
