#include "kernels/runtime/job_libraries.h"

#include <grp.h>
#include <link.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "common/text.h"
#include "common/worker_variables.h"
#include "kernels/runtime/worker.h"

namespace muster {
namespace {

std::string_view stem_of_library(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return name.substr(0, name.find(".so"));
}

int note_gpu_library(dl_phdr_info* object, size_t /*size*/, void* paths) {
  const std::string_view stem = stem_of_library(object->dlpi_name);
  if (stem != "libcublasLt" && stem != "libcudnn" && stem != "libnccl") return 0;
  std::error_code ignored;
  const auto real = std::filesystem::weakly_canonical(object->dlpi_name, ignored);
  static_cast<std::vector<std::string>*>(paths)->push_back(printable(real.string()));
  return 0;
}

// A user with no account gets no group.
bool become(uid_t uid, const passwd* account) {
  constexpr gid_t kNoGroup = 65534;
  const gid_t gid = account != nullptr ? account->pw_gid : kNoGroup;
  const char* scratch = std::getenv("TMPDIR");  // the agent made it for this worker
  return scratch != nullptr && ::lchown(scratch, uid, gid) == 0 && ::setenv("HOME", scratch, 1) == 0 &&
         (account != nullptr ? ::initgroups(account->pw_name, gid) : ::setgroups(0, nullptr)) == 0 &&
         ::setgid(gid) == 0 && ::setuid(uid) == 0 && ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0;
}

}  // namespace

std::optional<SharedLibrary> open_job_library(std::string_view stem) {
  const char* granted = std::getenv(kWorkerLibrariesVariable);
  for (const auto& chain : split(granted != nullptr ? granted : "", "\n")) {
    if (stem_of_library(chain) != stem) continue;
    // What is loaded wins over every search path, so the last file gets the companions that the job would give it.
    std::optional<SharedLibrary> library;
    std::string error;
    for (const auto& file : split(chain, ":")) library = SharedLibrary::open({file}, &error);
    if (!library) throw TaskError::unavailable("the job's library cannot be loaded: " + error);
    return library;
  }
  return std::nullopt;
}

std::vector<std::string> loaded_gpu_libraries() {
  std::vector<std::string> paths;
  ::dl_iterate_phdr(note_gpu_library, &paths);
  return paths;
}

void become_job_user() {
  if (const char* name = std::getenv(kWorkerUserVariable)) {
    const passwd* user = ::getpwnam(name);
    if (user != nullptr && become(user->pw_uid, user)) return;
    std::perror("cannot become the user of --job-user");
    std::_Exit(1);
  }
  if (const char* number = std::getenv(kWorkerCallerVariable)) {
    // Root's locked memory has no limit, and RDMA must measure the same for every caller.
    const rlimit unlimited{RLIM_INFINITY, RLIM_INFINITY};
    ::setrlimit(RLIMIT_MEMLOCK, &unlimited);
    const auto uid = parse_number<uid_t>(number);
    if (uid && become(*uid, ::getpwuid(*uid)) && ::unsetenv(kWorkerCallerVariable) == 0) return;
    std::perror("cannot become the user who called the agent");
    std::_Exit(1);
  }
}

}  // namespace muster
