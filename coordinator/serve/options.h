#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "common/tls_files.h"
#include "coordinator/cli/command.h"
#include "coordinator/history/history.h"
#include "coordinator/inputs/host_list.h"

namespace muster {

Flags serve_flags();

// What `muster serve` reads once. Its nodes, policy and topology are read again for each run.
struct ServeOptions {
  // Throws InputError.
  explicit ServeOptions(const Settings& settings);

  Host api;
  std::optional<Host> http;
  std::optional<TlsFiles> tls;
  std::filesystem::path history;
  Retention retention;
  double max_age_s;
  // 0 without periodic checks.
  double every_s;
  double roll_call_s;
};

// One line on standard error.
void serve_log(const std::string& line);

}  // namespace muster
