// For a check of a whole machine, which several agents may share.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "coordinator/checks/assessment.h"
#include "coordinator/checks/run_view.h"

namespace muster {

// By machine: the agent that has run the check, or else the first that still answers.
std::map<std::string, const v1::Node*> machine_testers(const RunView& run, std::string_view check);

// A SKIPPED result for all other agents.
void skip_machine_sharers(const RunView& run, std::string_view check, Assessment& out);

}  // namespace muster
