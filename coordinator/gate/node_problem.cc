// node-problem-detector's plugin: the stored verdict, as an exit code and one short line.
#include "coordinator/gate/inquiry.h"

namespace muster {

int gate_node_problem_detector(const Gate& gate) {
  v1::StandingQuery query = standing_query(gate, {{.name = gate.options.nodes.front()}});
  if (gate.settings.has("only") || gate.settings.has("skip"))
    query.mutable_checks()->Add(gate.options.checks.begin(), gate.options.checks.end());
  const auto standings = gate.source.standings(query);
  const v1::NodeStanding& standing = standings.nodes().at(0);
  if (const auto faults = stored_faults(standing); !faults.empty()) {
    const std::string id = plain_text(faults.front().finding.id(), kNpdMessageBytes / 2) + ": ";
    gate.log.say(id + plain_account(faults.front().finding, kNpdMessageBytes - id.size()));
    return gate.options.dry_run ? 0 : kNpdProblemExit;
  }
  const bool ready = standing.verdict() == v1::READY;
  if (ready && !had_gpus(standing, sites_gpu_count(gate))) {
    gate.log.say("it was checked with fewer GPUs than it should have");
    return gate.options.dry_run ? 0 : kNpdUnknownExit;
  }
  gate.log.say(plain_text(ready ? "passed at " + standing.last_checked() : standing.reason(), kNpdMessageBytes));
  return ready || gate.options.dry_run ? 0 : kNpdUnknownExit;
}

}  // namespace muster
