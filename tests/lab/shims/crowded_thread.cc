// For a few seconds, the worker's thread that first accepts a connection loses its processor to others.
#include <sched.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <string_view>
#include <thread>

namespace {

void stand_behind_spinners() {
  constexpr int kSpinners = 8;
  const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(3);
  cpu_set_t one{};
  CPU_SET(::sched_getcpu(), &one);
  ::sched_setaffinity(0, sizeof one, &one);
  for (int spinner = 0; spinner < kSpinners; ++spinner) {
    std::thread([end] {
      while (std::chrono::steady_clock::now() < end) continue;
    }).detach();
  }
  const sched_param none{};
  ::sched_setscheduler(0, SCHED_IDLE, &none);
  while (std::chrono::steady_clock::now() < end) ::sched_yield();
}

}  // namespace

int accept4(int fd, sockaddr* addr, socklen_t* addr_len, int flags) {
  static std::atomic<bool> done = !std::string_view(program_invocation_short_name).ends_with("worker-net");
  if (!done.exchange(true)) stand_behind_spinners();
  return static_cast<int>(::syscall(SYS_accept4, fd, addr, addr_len, flags));
}
