// Loading a job's library executes it. This decides whether an agent may, and as whom.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "common/child_process.h"
#include "muster/v1/task.pb.h"

namespace muster {

// By default nothing is trusted.
struct JobTrust {
  // The caller started the agent, as its own user, on a private socket.
  bool callers_own = false;
  std::vector<std::filesystem::path> prefixes;
  // Empty when the agent's own user is unprivileged.
  std::string user;
  // Set for one session: the unprivileged user of this machine who called an agent of root's without TLS.
  std::optional<uid_t> caller;
};

// From an agent's configuration. Throws InputError unless it has TLS and would load as an unprivileged user.
JobTrust configured_trust(const std::vector<std::string>& prefixes, const std::string& user, bool has_tls);

// The file with no link left in its path, which is what a worker must be given. Empty when it may not be executed.
std::string trusted_path(const std::string& path, const JobTrust& trust);

// For the environment of the task's worker. Only tasks that read the machine, and that name no path, keep root's
// rights for an unprivileged caller.
Environment caller_rights(const v1::Task& task, const std::string& worker, const JobTrust& trust);

struct LibraryGrant {
  // For the worker's environment.
  Environment variables;
  std::string refusal;
};

// All of the task's libraries or none, since a mix of two installs would be neither's.
LibraryGrant grant_job_libraries(const v1::Task& task, const JobTrust& trust);

}  // namespace muster
