#include "coordinator/cli/side_process.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "coordinator/cli/process_setup.h"
#include "coordinator/meeting/patience.h"

namespace muster {
namespace {

[[noreturn]] void be_side_process(const std::function<int()>& work, const sigset_t& usual_mask, pid_t parent) {
  catch_interrupts(false);  // a terminal's signal comes twice: directly, and from the parent
  ::sigprocmask(SIG_SETMASK, &usual_mask, nullptr);
  ::prctl(PR_SET_PDEATHSIG, SIGTERM);
  const int code = ::getppid() == parent ? work() : EXIT_FAILURE;
  std::fflush(nullptr);
  std::_Exit(code);
}

SideOutcome await_side_process(pid_t child, const sigset_t& awaited, const Patience& patience) {
  SideOutcome outcome;
  int status = 0;
  while (::waitpid(child, &status, WNOHANG) == 0) {
    const timespec pause{.tv_nsec = 100000000};
    const int signal = ::sigtimedwait(&awaited, nullptr, &pause);
    const bool interrupts = signal == SIGINT || signal == SIGTERM;
    if (interrupts) ::kill(child, outcome.interrupted ? SIGKILL : SIGTERM);
    outcome.interrupted |= interrupts;
    if (!patience.over()) continue;
    ::kill(child, SIGKILL);
    return outcome;  // it may be stuck where it cannot die
  }
  if (WIFEXITED(status)) outcome.exit_code = WEXITSTATUS(status);
  return outcome;
}

}  // namespace

SideOutcome run_in_side_process(const std::function<int()>& work, double seconds) {
  sigset_t awaited;
  sigset_t usual_mask;
  sigemptyset(&awaited);
  for (const int signal : {SIGINT, SIGTERM, SIGCHLD}) sigaddset(&awaited, signal);
  ::sigprocmask(SIG_BLOCK, &awaited, &usual_mask);
  std::fflush(nullptr);
  const pid_t parent = ::getpid();
  const pid_t child = ::fork();
  if (child == 0) be_side_process(work, usual_mask, parent);
  const SideOutcome outcome = child < 0 ? SideOutcome() : await_side_process(child, awaited, Patience::of(seconds));
  ::sigprocmask(SIG_SETMASK, &usual_mask, nullptr);
  return outcome;
}

}  // namespace muster
