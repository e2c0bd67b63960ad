// Certificates that are replaced under a running program.
#pragma once

#include <filesystem>
#include <functional>

#include "common/tls_files.h"

namespace muster {

// What TlsFiles::follow holds. `read` gives the folder's files, or throws InputError when they are no good set.
// It says once on standard error that it has taken up a new set, or why it has not.
std::function<TlsFiles()> follow_tls_folder(const std::filesystem::path& folder, const TlsFiles& first,
                                            std::function<TlsFiles()> read);

}  // namespace muster
