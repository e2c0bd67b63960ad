#include <fmt/core.h>

#include "common/errors.h"
#include "common/text.h"
#include "coordinator/cli/check_options.h"
#include "coordinator/cli/job_command.h"
#include "coordinator/cli/joint_check.h"
#include "coordinator/cli/launch_options.h"
#include "coordinator/cli/meeting_options.h"
#include "coordinator/cli/run_options.h"
#include "coordinator/cli/side_process.h"

namespace muster {
namespace {

constexpr int kJobStoppedExit = 125;

Flags flags_of_run() {
  return meeting_flags() +
         Flags{{"name", "NAME", "This node's name in the report (default: the scheduler's, else its host name)"},
               {"on-inconclusive", "run|stop", "What becomes of the job when the check cannot tell (default run)"},
               {"timeout", "DURATION", "For the check, once the nodes have met (default 50s at level quick)"},
               {"busy", "error|skip", "What to do with a node whose GPU another job holds (default error)"}} +
         check_flags();
}

// Any command may follow. Only Paddle's launcher is read.
void read_job_line(Settings settings, v1::Inputs& inputs) {
  const auto words = settings.all(kLaunchSetting);
  try {
    const std::string spreads = parse_launch_line(make_launch(words, {}, "")).wrappers.spreads;
    if (!spreads.empty())
      throw InputError(fmt::format("{0} starts it elsewhere: type `{0} ... muster run -- ...`", spreads));
  } catch (const InputError& error) {
    if (find_launcher(split(join(words, " "))))
      fmt::print(stderr, "muster: the launch line is not checked, since {}\n", error.what());
    settings.erase(kLaunchSetting);
  }
  read_launches(settings, inputs);
}

// The line of a job that starts the launcher from a script, as far as a PaddleJob's variables tell it. A worker has
// such variables too, and no peer that would come.
std::optional<v1::Launch> launch_of_variables() {
  const Environment variables = current_environment();
  v1::Launch launch = make_launch({"fleetrun", "script"}, variables, "");
  const LaunchLine line = parse_launch_line(launch);
  if (!line.master || line.nnodes < 2 || variables.contains("PADDLE_LOCAL_RANK")) return std::nullopt;
  return launch;
}

int conclude(const v1::Decision& decision, bool aloud) {
  if (aloud) {
    fmt::print(stderr, "muster: {} ({}: {})\n", decision.start_job() ? "starting the job" : "the job is not started",
               v1::Verdict_Name(decision.verdict()), printable(decision.summary()));
  }
  return decision.start_job() ? 0 : kJobStoppedExit;
}

int check_and_run(const Settings& settings, const Services& services) {
  constexpr double kSpareSeconds = 90;  // past every deadline of the check's own
  const JobCommand job(settings.all(kLaunchSetting));
  v1::Inputs inputs = inputs_of(settings);
  choose_checks(settings, inputs);
  read_job_line(settings, inputs);
  const auto launch = inputs.launches().empty() ? launch_of_variables() : inputs.launches(0);
  auto plan = plan_meeting(settings, launch ? &*launch : nullptr);
  const JointCheck::Terms terms{
      .join_seconds = settings.seconds("join-timeout").value_or(kUsualJoinSeconds),
      .stops_when_inconclusive = settings.choice("on-inconclusive", {"run", "stop"}) == "stop",
      .obstacle = job.obstacle()};
  const double longest_s = terms.join_seconds + inputs.timeout_s() + kSpareSeconds;
  JointCheck check(settings, services, std::move(inputs), std::move(plan), terms);

  auto [code, interrupted] = run_in_side_process([&] { return conclude(check.run(), check.speaks()); }, longest_s);
  if (interrupted || code == kJobStoppedExit) return kJobStoppedExit;
  if (code != 0) code = conclude(check.inconclusive("the check died, or hung"), true);
  return code == 0 ? job.execute() : kJobStoppedExit;
}

const CommandRegistration kRunCommand({.name = "run",
                                       .purpose = "On every node of a job: check the nodes together, then start it",
                                       .flags = flags_of_run(),
                                       .takes_launch = true,
                                       .failure_exit = kJobStoppedExit,
                                       .run = check_and_run});

}  // namespace
}  // namespace muster
