#include <fmt/core.h>

#include "common/errors.h"
#include "common/files.h"
#include "common/kernel_log.h"
#include "coordinator/checks/gpu/health_history.h"
#include "coordinator/checks/software/wheel_choice.h"
#include "coordinator/cli/command.h"
#include "coordinator/cli/delivery.h"
#include "coordinator/cli/job_options.h"
#include "coordinator/cli/live_run.h"
#include "coordinator/cli/run_options.h"
#include "coordinator/inputs/check_selection.h"
#include "coordinator/judge/judge.h"

namespace muster {
namespace {

Flags doctor_flags() {
  return Flags{
             {"kernel-log", "FILE", "Judge this saved output of dmesg, journalctl or syslog in place of the live log"},
             {"only", "LIST", "Check ids or families to run, of those that need no load"},
             {"skip", "LIST", "Check ids or families to leave out"},
             {"suggest", "", "Name a Paddle wheel that fits this GPU, driver and Python, with its install command"}} +
         software_flags() + root_flags() + judging_flags() + report_flags();
}

v1::KernelLog read_saved_log(const std::string& path) {
  constexpr size_t kLimitMib = 256;
  const std::string text = read_log_file(path, kLimitMib);
  if (text.starts_with('{'))
    throw InputError(printable(path) + " is JSON; save the plain output of dmesg or journalctl -k");
  v1::KernelLog log = parse_kernel_log(text);
  log.set_file(printable(path));
  if (log.recognised_lines() == 0) {
    throw InputError(
        fmt::format("{} {}; save the output of dmesg or journalctl -k, run as root", log.file(),
                    log.lines() == 0 ? "is empty" : "is not a kernel log: no line is from the kernel or its drivers"));
  }
  return log;
}

// As the last reading of the log, it is the one that is judged.
void add_saved_log(const v1::KernelLog& log, v1::Record& record) {
  auto& trial = *record.mutable_evidence()->add_trials();
  *trial.mutable_task() = make_task(record.nodes(0).name(), v1::ReadKernelLogTask(), {});
  trial.mutable_task()->set_id(record.evidence().trials_size());
  trial.mutable_task()->set_check(std::string(kGpuXidCheck));
  trial.mutable_outcome()->mutable_result()->PackFrom(log);
}

void add_suggestion(v1::Record& record) {
  const RunView run(record);
  for (const auto* node : run.nodes()) {
    if (const auto setup = setup_of(run, *node)) record.add_notes(printable(wheel_suggestion(*setup)));
  }
}

bool only_reads(const Check& check) {
  return (check.stage == Stage::kFacts && check.next == nullptr) || check.id == kGpuHealthCheck ||
         check.id == kGpuXidCheck;
}

int run_doctor(const Settings& settings, const Services& services) {
  v1::Inputs inputs = inputs_of(settings);
  for (const auto& id : select_checks(settings.list("only"), settings.list("skip"), v1::STANDARD)) {
    if (only_reads(*find_check(id))) inputs.add_checks(id);
  }
  if (inputs.checks().empty()) throw InputError("--only and --skip leave none of the checks that need no load");
  inputs.mutable_job()->set_scan(v1::Job::WHOLE);
  const Delivery delivery(settings, Delivery::Of::kJudgedRun);
  const auto path = settings.text("kernel-log");
  const auto saved = path ? std::optional(read_saved_log(*path)) : std::nullopt;

  LiveRun run(settings, services, std::move(inputs));
  run.engine().run_checks();
  v1::Record record = run.finish();
  if (saved) add_saved_log(*saved, record);
  judge(record);
  if (settings.is_on("suggest")) add_suggestion(record);
  return delivery.deliver(record);
}

const CommandRegistration kDoctorCommand(
    {.name = "doctor",
     .purpose = "Judge this machine's software, counters and kernel log, with no load",
     .flags = doctor_flags(),
     .run = run_doctor});

}  // namespace
}  // namespace muster
