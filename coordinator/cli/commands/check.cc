#include "common/errors.h"
#include "coordinator/cli/check_options.h"
#include "coordinator/cli/command.h"
#include "coordinator/cli/delivery.h"
#include "coordinator/cli/joint_check.h"
#include "coordinator/cli/launch_options.h"
#include "coordinator/cli/live_run.h"
#include "coordinator/cli/meeting_options.h"
#include "coordinator/cli/run_history.h"
#include "coordinator/cli/run_options.h"
#include "coordinator/cli/served_check.h"
#include "coordinator/judge/judge.h"
#include "coordinator/serve/api/client.h"

namespace muster {
namespace {

int run_check(const Settings& given, const Services& services) {
  if (wants_server(given)) return check_on_server(with_hosts_of_launch(given));
  auto meeting = plan_meeting_of_check(given);
  const Settings settings = meeting ? given : with_hosts_of_launch(given);
  v1::Inputs inputs = inputs_of(settings);
  choose_checks(settings, inputs);
  read_launches(settings, inputs);
  if (meeting) return check_within_job(settings, services, std::move(inputs), std::move(*meeting));
  Delivery delivery(settings, Delivery::Of::kJudgedRun);
  RunHistory history(settings);
  LiveRun run(settings, services, std::move(inputs), [&](const v1::Record& so_far) { delivery.save_progress(so_far); });
  history.give_baselines(run.record());
  run.engine().run_checks();
  v1::Record record = run.finish();
  judge(record);
  try {
    history.keep(record);
  } catch (const InputError&) {
    delivery.deliver(record);
    throw;
  }
  return delivery.deliver(record);
}

const CommandRegistration kCheckCommand({.name = "check",
                                         .purpose = "Check the nodes; with none named, this machine",
                                         .flags = fleet_flags() + server_flags() + check_flags() + launch_flags() +
                                                  meeting_flags(),
                                         .takes_launch = true,
                                         .run = run_check});

}  // namespace
}  // namespace muster
