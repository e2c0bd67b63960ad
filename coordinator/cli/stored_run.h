// One past run as a user names it, from --history or --server.
#pragma once

#include <string>

#include "coordinator/cli/settings.h"
#include "muster/v1/record.pb.h"

namespace muster {

// For each question about the past.
inline constexpr double kServerSeconds = 60;

// Whether --server is to be asked, and not --history. Throws InputError when both are flags.
bool asks_server(const Settings& settings);

// The run with this id, or the start of one, or `last`. With a node, also its last run by a moment. Throws InputError.
v1::Record run_in_file(const Settings& settings, const std::string& which, const std::string& node = "");

// The same. It may also throw ServerError.
v1::Record run_on_server(const Settings& settings, const std::string& which, const std::string& node = "");

}  // namespace muster
