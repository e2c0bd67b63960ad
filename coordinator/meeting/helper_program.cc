#include "coordinator/meeting/helper_program.h"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <cerrno>
#include <csignal>
#include <system_error>
#include <thread>

#include "common/files.h"
#include "common/text.h"

namespace muster {

HelperProgram::HelperProgram(const std::vector<std::string>& words, const UniqueFd& stream)
    : errors_(::memfd_create("muster-errors", MFD_CLOEXEC)) {
  std::vector<std::string> copies = words;
  std::vector<char*> argv;
  for (auto& word : copies) argv.push_back(word.data());
  argv.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, stream.get(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, stream.get(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, errors_.get(), STDERR_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
  const int error = ::posix_spawnp(&pid_, argv[0], &actions, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot start " + printable(words[0]));
}

HelperProgram::~HelperProgram() {
  ::kill(-pid_, SIGKILL);
  ::waitpid(pid_, nullptr, 0);
}

// It leaves the child unreaped, so that its id cannot pass to another process.
std::optional<int> HelperProgram::await_exit(const Patience& patience) const {
  constexpr int kSignalled = 128;
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
    siginfo_t info{};
    ::waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT);
    if (info.si_pid != 0) return info.si_status + (info.si_code == CLD_EXITED ? 0 : kSignalled);
    if (patience.over()) return std::nullopt;
  }
}

std::string HelperProgram::complaint() const {
  constexpr off_t kLongest = 400;
  struct stat status {};
  ::fstat(errors_.get(), &status);
  std::string tail(kLongest, '\0');
  const ssize_t got = ::pread(errors_.get(), tail.data(), tail.size(), std::max<off_t>(0, status.st_size - kLongest));
  tail.resize(std::max<ssize_t>(got, 0));
  return printable(join(split(tail, "\r\n"), "; "));
}

HelperAnswer ask_helper(const std::vector<std::string>& words, const Patience& patience) {
  const UniqueFd output(::memfd_create("muster-output", MFD_CLOEXEC));
  const HelperProgram program(words, output);
  const auto code = program.await_exit(patience);
  auto bytes = read_system_file("/proc/self/fd/" + std::to_string(output.get()));
  if (!bytes)
    throw std::system_error(errno, std::generic_category(), "cannot read what " + printable(words[0]) + " says");
  return {.code = code, .output = *std::move(bytes), .complaint = program.complaint()};
}

}  // namespace muster
