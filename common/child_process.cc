#include "common/child_process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <system_error>
#include <thread>
#include <vector>

#include "common/files.h"
#include "common/text.h"

namespace muster {
namespace {

using namespace std::chrono_literals;

// A GPU worker takes a moment to hand back its memory, and the next run would take it for a foreign process.
constexpr auto kExitPatience = 1500ms;

// Lifts a descriptor above those that the child is given, so that one dup2 cannot undo another.
UniqueFd lifted(int fd) {
  const UniqueFd original(fd);
  UniqueFd copy(original ? ::fcntl(fd, F_DUPFD_CLOEXEC, kChannelFd + 1) : -1);
  if (!copy) throw std::system_error(errno, std::generic_category(), "cannot open a worker's channel");
  return copy;
}

pid_t spawn(std::string program, const Environment& environment, bool own_group, int channel, int output) {
  std::vector<std::string> assignments;
  for (const auto& [name, value] : environment) assignments.push_back(fmt::format("{}={}", name, value));
  std::vector<char*> envp(assignments.size() + 1);
  std::transform(assignments.begin(), assignments.end(), envp.begin(), [](std::string& text) { return text.data(); });
  const std::array<char*, 2> argv{program.data(), nullptr};

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
  posix_spawn_file_actions_adddup2(&actions, channel, kChannelFd);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes,
                           static_cast<short>(POSIX_SPAWN_SETSIGMASK | (own_group ? POSIX_SPAWN_SETPGROUP : 0)));

  pid_t pid = 0;
  const int error = ::posix_spawn(&pid, program.c_str(), &actions, &attributes, argv.data(), envp.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot start " + program);
  return pid;
}

std::string last_output(int fd) {
  constexpr off_t kLongest = 600;
  struct stat status {};
  if (::fstat(fd, &status) != 0) return "";
  std::string tail(kLongest, '\0');
  const ssize_t got = ::pread(fd, tail.data(), tail.size(), std::max<off_t>(0, status.st_size - kLongest));
  tail.resize(std::max<ssize_t>(got, 0));
  auto words = split(printable(tail));
  std::erase_if(words, [](const std::string& word) { return word.starts_with("-----"); });
  return join(words, " ");
}

// Whether none is left.
bool reap(pid_t family, int options) {
  pid_t reaped = 0;
  do {
    reaped = ::waitpid(family, nullptr, options);
  } while (reaped > 0 && family < 0);
  return reaped != 0;
}

}  // namespace

Environment current_environment() {
  Environment environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const size_t equals = text.find('=');
    if (equals != std::string_view::npos) environment.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return environment;
}

ChildProcess::ChildProcess(const std::filesystem::path& program, const Environment& environment, ProcessGroup group)
    : group_(group), output_(lifted(::memfd_create("muster-output", MFD_CLOEXEC))) {
  std::array<int, 2> ends{-1, -1};
  ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
  const timeval send_limit{.tv_sec = 2};  // a frozen child must not hold up the thread that keeps its deadline
  ::setsockopt(ends[0], SOL_SOCKET, SO_SNDTIMEO, &send_limit, sizeof send_limit);
  channel_ = std::make_unique<Channel>(UniqueFd(ends[0]));
  const UniqueFd childs_end = lifted(ends[1]);
  pid_ = spawn(program, environment, group == ProcessGroup::kOwn, childs_end.get(), output_.get());
}

ChildProcess::~ChildProcess() {
  kill();
  if (await_exit(kExitPatience)) presence_.reset();
  // As the first process of a container, this one also inherits the child's own children.
  const pid_t family = group_ == ProcessGroup::kOwn ? -pid_ : pid_;
  if (reap(family, WNOHANG)) return;
  try {
    std::thread([family, presence = presence_] { reap(family, 0); }).detach();
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): a zombie is better than the agent's end
  }
}

double ChildProcess::resident_mib() const {
  const auto fields = split(read_value(fmt::format("/proc/{}/statm", pid_)));
  const double pages = fields.size() > 1 ? parse_number<double>(fields[1]).value_or(0) : 0;
  return pages * static_cast<double>(::sysconf(_SC_PAGESIZE)) / (1U << 20U);
}

std::chrono::nanoseconds ChildProcess::time_queued() const {
  int64_t longest = 0;
  for (const auto& thread : list_directory(fmt::format("/proc/{}/task", pid_))) {
    const auto fields = split(read_value(thread / "schedstat"));
    if (fields.size() > 1) longest = std::max(longest, parse_number<int64_t>(fields[1]).value_or(0));
  }
  return std::chrono::nanoseconds(longest);
}

bool ChildProcess::stopped() const {
  const std::string stat = read_value(fmt::format("/proc/{}/stat", pid_));
  const size_t state = stat.rfind(") ");
  return state != std::string::npos && lower(stat.substr(state + 2, 1)) == "t";
}

void ChildProcess::kill() const { ::kill(group_ == ProcessGroup::kOwn ? -pid_ : pid_, SIGKILL); }

std::string ChildProcess::describe_end() {
  const std::string how = await_exit(500ms) ? end_ : "closed its channel";
  const std::string output = last_output(output_.get());
  return output.empty() ? how : fmt::format("{}: {}", how, output);
}

// It leaves the child unreaped, so that its id cannot pass to another process before kill().
bool ChildProcess::await_exit(std::chrono::milliseconds patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  do {
    siginfo_t info{};
    if (::waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) != 0) return true;
    if (info.si_pid != 0) {
      end_ = info.si_code == CLD_EXITED
                 ? fmt::format("exited with {}", info.si_status)
                 : fmt::format("died of signal {} ({})", info.si_status, ::strsignal(info.si_status));
      return true;
    }
    std::this_thread::sleep_for(1ms);
  } while (std::chrono::steady_clock::now() < deadline);
  return false;
}

}  // namespace muster
