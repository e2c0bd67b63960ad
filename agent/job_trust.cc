#include "agent/job_trust.h"

#include <fmt/core.h>
#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "common/errors.h"
#include "common/text.h"
#include "common/worker_variables.h"

namespace muster {
namespace {

void require_unprivileged(const std::string& user) {
  if (user.empty()) {
    if (::geteuid() == 0) throw InputError("--job-libraries needs --job-user, since this agent runs as root");
    return;
  }
  const passwd* account = ::getpwnam(user.c_str());
  if (account == nullptr) throw InputError(fmt::format("--job-user: there is no user {}", in_quotes(user)));
  if (account->pw_uid == 0 || account->pw_gid == 0)
    throw InputError(fmt::format("--job-user: {} is not an unprivileged user", in_quotes(user)));
  if (::geteuid() != 0 && ::geteuid() != account->pw_uid)
    throw InputError("--job-user: only an agent that runs as root can change its workers' user");
}

// By whole parts, so that /opt/envs does not cover /opt/envs2.
bool lies_under(const std::filesystem::path& file, const std::filesystem::path& prefix) {
  std::error_code error;
  const auto folder = std::filesystem::canonical(prefix, error);
  return !error && std::mismatch(folder.begin(), folder.end(), file.begin(), file.end()).first == folder.end();
}

}  // namespace

std::string trusted_path(const std::string& path, const JobTrust& trust) {
  std::error_code error;
  const auto real = std::filesystem::canonical(path, error);
  if (error || !path.starts_with('/') || real.string().find_first_of(":\n$") != std::string::npos) return "";
  const auto covers = [&](const auto& prefix) { return lies_under(real, prefix); };
  return trust.callers_own || std::ranges::any_of(trust.prefixes, covers) ? real.string() : "";
}

JobTrust configured_trust(const std::vector<std::string>& prefixes, const std::string& user, bool has_tls) {
  if (prefixes.empty()) return {};
  if (!has_tls) throw InputError("--job-libraries needs --tls-dir: without it, anyone could have this agent load them");
  require_unprivileged(user);
  for (const auto& prefix : prefixes) {
    if (!prefix.starts_with('/'))
      throw InputError(fmt::format("--job-libraries: {} is not an absolute path", in_quotes(prefix)));
  }
  return {.prefixes = {prefixes.begin(), prefixes.end()}, .user = ::geteuid() == 0 ? user : ""};
}

Environment caller_rights(const v1::Task& task, const std::string& worker, const JobTrust& trust) {
  // A list, so that a new task starts without root's rights.
  constexpr auto kFixedReadings =
      std::to_array<std::string_view>({"ReadSystemTask", "FindLibrariesTask", "ListGpusTask", "ReadGpuHealthTask",
                                       "ReadKernelLogTask", "ReadRdmaPortsTask", "ReadEthernetPortsTask"});
  const auto is_the_task = [&](std::string_view name) {
    return task.spec().type_url().ends_with(fmt::format("/muster.v1.{}", name));
  };
  if (!trust.caller || (worker == "facts" && std::ranges::any_of(kFixedReadings, is_the_task))) return {};
  return {{kWorkerCallerVariable, std::to_string(*trust.caller)}};
}

LibraryGrant grant_job_libraries(const v1::Task& task, const JobTrust& trust) {
  if (task.job_libraries().empty()) return {};
  if (!trust.callers_own && trust.prefixes.empty()) return {.refusal = "the agent has no --job-libraries"};
  std::vector<std::string> chains;
  for (const auto& chain : task.job_libraries()) {
    std::vector<std::string> files;
    for (const auto& path : split(chain, ":")) {
      files.push_back(trusted_path(path, trust));
      if (files.back().empty())
        return {.refusal = fmt::format("{} is not a file under the agent's --job-libraries", printable(path))};
    }
    chains.push_back(join(files, ":"));
  }
  LibraryGrant grant{.variables = {{kWorkerLibrariesVariable, join(chains, "\n")}}};
  if (!trust.user.empty()) grant.variables[kWorkerUserVariable] = trust.user;
  return grant;
}

}  // namespace muster
