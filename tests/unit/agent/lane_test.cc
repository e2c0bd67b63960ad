// Real child processes, played by shell scripts that misbehave as workers do.
#include "agent/lane.h"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include <csignal>
#include <future>

#include "agent/stuck_workers.h"
#include "common/failure.h"
#include "common/files.h"
#include "tests/support/file_tree.h"

namespace muster {
namespace {

using testing::AllOf;
using testing::HasSubstr;

// The shell command that sends a worker's message.
std::string sending(const v1::FromWorker& message) {
  const std::string body = message.SerializeAsString();
  std::string escaped;
  for (const unsigned char byte : std::string{static_cast<char>(body.size()), 0, 0, 0} + body)
    escaped += fmt::format("\\{:03o}", byte);
  return fmt::format("printf '{}' >&3", escaped);
}

std::string entering_call(uint32_t limit_ms, const std::string& name = "cuInit") {
  v1::FromWorker message;
  message.mutable_call()->set_name(name);
  message.mutable_call()->set_limit_ms(limit_ms);
  message.mutable_call()->set_loads_libraries(name.starts_with("load"));
  return sending(message);
}

std::string answering() {
  v1::FromWorker message;
  message.mutable_outcome()->mutable_result()->set_type_url("answer");
  return sending(message);
}

// A process that traces another, and does nothing else.
class Tracer {
 public:
  explicit Tracer(pid_t traced) : pid_(::fork()) {
    if (pid_ == 0) ::_exit(::ptrace(PTRACE_SEIZE, traced, nullptr, nullptr) == 0 ? ::raise(SIGSTOP) : 1);
    siginfo_t state{};
    ::waitid(P_PID, pid_, &state, WEXITED | WSTOPPED | WNOWAIT);
    attached_ = state.si_code == CLD_STOPPED;
  }
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;
  ~Tracer() {
    ::kill(pid_, SIGKILL);
    ::waitpid(pid_, nullptr, 0);
  }

  bool attached() const { return attached_; }

 private:
  pid_t pid_;
  bool attached_ = false;
};

class LaneTest : public testing::Test {
 protected:
  void start(const std::string& script) {
    end_lane();
    outcomes_ = {};
    const auto program =
        tree_.write("worker", fmt::format("#!/bin/sh\ncd {}\necho $$ >> starts\n{}\n", tree_.root().string(), script));
    std::filesystem::permissions(program, std::filesystem::perms::owner_all);
    lane_.emplace(program, current_environment(), [this](const v1::Event& event) {
      outcomes_.at(event.outcome().task_id()).set_value(event.outcome());
    });
  }

  void submit(uint32_t id, uint32_t deadline_ms = 60000) {
    v1::Task task;
    task.set_id(id);
    task.set_deadline_ms(deadline_ms);
    lane().submit(task);
  }

  v1::Outcome outcome(uint32_t id) { return outcomes_.at(id).get_future().get(); }
  Lane& lane() { return lane_.value(); }
  void end_lane() { lane_.reset(); }
  void touch(const std::string& file) { tree_.write(file, ""); }
  std::vector<std::string> pids_in(const char* file) const { return split(read_value(tree_.root() / file)); }

 private:
  FileTree tree_;
  std::array<std::promise<v1::Outcome>, 3> outcomes_;
  std::optional<Lane> lane_;
};

bool is_running(const std::string& pid) {
  const auto fields = split(read_value(fmt::format("/proc/{}/stat", pid)));
  return fields.size() > 2 && fields[2] != "Z";
}

TEST_F(LaneTest, ACrashIsExplainedAndTheNextTaskGetsANewWorker) {
  start(fmt::format("[ -e crashed ] && {} && exec sleep 60\ntouch crashed; echo out of luck; kill -SEGV $$",
                    answering()));
  submit(1);
  submit(2);
  EXPECT_THAT(outcome(1).failure().message(), AllOf(HasSubstr("signal 11"), HasSubstr("out of luck")));
  EXPECT_TRUE(outcome(2).has_result());
}

TEST_F(LaneTest, ACallThatStallsTwiceIsNamedAndNotTriedAgain) {
  start(entering_call(30) + "; exec sleep 60");
  submit(1);
  submit(2);
  const v1::Outcome first = outcome(1);
  EXPECT_EQ(first.failure().kind(), v1::Failure::STALLED);
  EXPECT_EQ(first.failure().call(), "cuInit");
  EXPECT_EQ(first.stalls(), 2U);
  EXPECT_EQ(outcome(2).failure().kind(), v1::Failure::STALLED);
  EXPECT_EQ(pids_in("starts").size(), 2U);
}

TEST_F(LaneTest, ACallThatStallsOnceStillGivesItsResult) {
  start(
      fmt::format("if [ -e tried ]; then {}; else touch tried; {}; fi; exec sleep 60", answering(), entering_call(30)));
  submit(1);
  const v1::Outcome result = outcome(1);
  EXPECT_TRUE(result.has_result());
  EXPECT_EQ(result.stalls(), 1U);
}

TEST_F(LaneTest, ASecondTryThatLoadsMoreLibrariesIsNoHungDriver) {
  start(fmt::format("if [ -e tried ]; then {}; {}; else touch tried; {}; fi; exec sleep 60",
                    entering_call(60000, "load_runtime"), entering_call(30, "load_blas"),
                    entering_call(30, "load_runtime")));
  submit(1);
  const v1::Outcome result = outcome(1);
  EXPECT_EQ(result.failure().call(), "load_blas");
  EXPECT_EQ(result.stalls(), 1U);
}

TEST_F(LaneTest, StallsInTwoKernelsAreAHungDriver) {
  start(fmt::format("if [ -e tried ]; then {}; {}; else touch tried; {}; fi; exec sleep 60", entering_call(60000, "a"),
                    entering_call(30, "b"), entering_call(30, "a")));
  submit(1);
  EXPECT_EQ(outcome(1).stalls(), 2U);
}

TEST_F(LaneTest, AStoppedWorkerIsNoHungDriver) {
  start(entering_call(2000) + "; kill -STOP $$");
  submit(1);
  const v1::Outcome result = outcome(1);
  EXPECT_EQ(result.failure().kind(), v1::Failure::DEADLINE);
  EXPECT_THAT(result.failure().message(), HasSubstr("stopped"));
}

TEST_F(LaneTest, AWorkerWithoutAProcessorIsNoHungDriver) {
  if (split(read_value("/proc/thread-self/schedstat")).size() < 2) GTEST_SKIP() << "this kernel counts no waits";
  // It needs a tenth of the limit, and shares its processor with twenty others.
  constexpr const char* kScript = R"sh(
taskset -pc "$(cut -d' ' -f39 /proc/$$/stat)" $$
for each in $(seq 20); do (while :; do :; done) & done
read -r began rest < /proc/$$/schedstat; {}
while read -r ran rest < /proc/$$/schedstat && [ $((ran - began)) -lt 50000000 ]; do :; done
{}; wait)sh";
  start(fmt::format(kScript, entering_call(500), answering()));
  submit(1);
  const v1::Outcome result = outcome(1);
  EXPECT_TRUE(result.has_result());
  EXPECT_LT(result.stalls(), 2U);
}

TEST_F(LaneTest, AShortDeadlineIsNotTakenForAStall) {
  start(entering_call(60000) + "; exec sleep 60");
  submit(1, 100);
  EXPECT_EQ(outcome(1).failure().kind(), v1::Failure::DEADLINE);
}

TEST_F(LaneTest, ACancelledTaskCarriesTheReason) {
  start("exec sleep 60");
  submit(1);
  lane().cancel(1, make_failure(v1::Failure::PEER_FAILED, "n3"));
  EXPECT_EQ(outcome(1).failure().message(), "n3");
}

TEST_F(LaneTest, ItsEndKillsTheWorkersChildrenToo) {
  start(fmt::format("sleep 60 & echo $! > child; {}; wait", answering()));
  submit(1);
  ASSERT_TRUE(outcome(1).has_result());
  const std::string child = pids_in("child").at(0);
  ASSERT_TRUE(is_running(child));
  end_lane();
  for (int wait = 0; wait < 1000 && is_running(child); ++wait)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  EXPECT_FALSE(is_running(child));
  EXPECT_FALSE(is_running(pids_in("starts").at(0)));
}

TEST_F(LaneTest, AsAContainersFirstProcessItLeavesNoZombie) {
  ASSERT_EQ(::prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
  start(fmt::format("sleep 60 & echo $! > child; {}; wait", answering()));
  submit(1);
  ASSERT_TRUE(outcome(1).has_result());
  const std::string child = "/proc/" + pids_in("child").at(0);
  end_lane();
  for (int wait = 0; wait < 1000 && std::filesystem::exists(child); ++wait)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  EXPECT_FALSE(std::filesystem::exists(child));
  ::prctl(PR_SET_CHILD_SUBREAPER, 0);
}

// A tracer that never waits keeps its tracee's end from the parent, which so sees a worker that does not die.
TEST_F(LaneTest, WorkersThatOutliveTheirKillDoNotPileUp) {
  const std::string program = "until [ -e traced.$$ ]; do :; done; " + entering_call(30) + "; exec sleep 60";
  std::vector<std::unique_ptr<Tracer>> tracers;
  const auto run_traced = [&](size_t new_workers) {
    start(program);
    submit(1);
    for (const size_t all = tracers.size() + new_workers; tracers.size() < all;) {
      while (pids_in("starts").size() == tracers.size()) std::this_thread::sleep_for(std::chrono::milliseconds(5));
      const std::string pid = pids_in("starts").back();
      tracers.push_back(std::make_unique<Tracer>(std::stoi(pid)));
      touch("traced." + pid);
    }
    return outcome(1);
  };
  run_traced(2);
  if (!tracers[0]->attached()) GTEST_SKIP() << "this user may not trace a process";
  run_traced(2);
  const v1::Outcome barred = run_traced(0);
  EXPECT_EQ(pids_in("starts").size(), 4U);
  EXPECT_EQ(barred.failure().call(), "cuInit");
  EXPECT_EQ(barred.stalls(), 2U);
  EXPECT_THAT(barred.failure().message(), HasSubstr("4 earlier workers are still stuck"));

  tracers.clear();
  while (stuck_workers().bar_to({})) std::this_thread::sleep_for(std::chrono::milliseconds(5));
  start(answering() + "; exec sleep 60");
  submit(1);
  EXPECT_TRUE(outcome(1).has_result());
}

}  // namespace
}  // namespace muster
