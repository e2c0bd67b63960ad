#include "coordinator/cli/served_check.h"

#include "coordinator/cli/check_options.h"
#include "coordinator/cli/delivery.h"
#include "coordinator/cli/launch_options.h"
#include "coordinator/cli/process_setup.h"
#include "coordinator/cli/progress.h"
#include "coordinator/cli/run_options.h"
#include "coordinator/serve/api/client.h"

namespace muster {

bool wants_server(const Settings& settings) {
  if (!settings.has("server")) return false;
  for (const char* own : {"local", "peers", "ssh", "deep"}) {
    if (settings.has(own) && settings.one_of({"server", own}) == own) return false;
  }
  return !settings.has_flag("history") || settings.one_of({"server", "history"}) == "server";
}

int check_on_server(const Settings& settings) {
  // Judging and storing a large run take the server a moment.
  constexpr double kLateSeconds = 2;
  constexpr double kLateShare = 0.2;
  const ServerClient server(settings);
  v1::RunRequest request;
  for (const auto& host : hosts_of(settings)) request.add_nodes(host.label());
  auto& inputs = *request.mutable_inputs() = remote_inputs_of(settings);
  choose_checks(settings, inputs);
  read_launches(settings, inputs);
  request.set_wait_when_busy(settings.choice("busy", {"error", "wait", "skip"}) == "wait");
  const Delivery delivery(settings, Delivery::Of::kJudgedRun);

  ProgressLine line;
  const auto show = [&](const v1::Progress& now) {
    line.show(std::string(now.step()), now.ended(), now.tasks(), now.elapsed_s());
  };
  const double late_s = settings.has("timeout") ? kLateSeconds : kLateShare * inputs.timeout_s();
  const v1::Record record = server.run(request, inputs.timeout_s() + late_s, show, catch_interrupts());
  line.clear();
  return delivery.deliver(record);
}

}  // namespace muster
