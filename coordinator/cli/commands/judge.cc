#include "coordinator/judge/judge.h"

#include "coordinator/cli/command.h"
#include "coordinator/cli/delivery.h"
#include "coordinator/cli/run_options.h"
#include "coordinator/store/record_file.h"

namespace muster {
namespace {

int run_judge(const Settings& settings, const Services& /*services*/) {
  const Delivery delivery(settings, Delivery::Of::kJudgedRun);
  const std::string path = settings.text("RECORD").value_or("");
  v1::Record record = read_record(path == "-" ? "/dev/stdin" : path);
  apply_judging_flags(settings, *record.mutable_inputs());
  judge(record);
  return delivery.deliver(record);
}

const CommandRegistration kJudgeCommand({.name = "judge",
                                         .purpose = "Judge a saved run again, or draw it in another format",
                                         .flags = judging_flags() + report_flags(),
                                         .argument = "RECORD",
                                         .run = run_judge});

}  // namespace
}  // namespace muster
