#pragma once

#include "coordinator/history/node_run.h"
#include "muster/v1/history_file.pb.h"

namespace muster {

// Adds the run's verdicts on the node, in place of those that they outdate. A failure stands until a run that tests
// as much, as hard, has passed. The findings that came and went go into the event.
void keep_verdicts(const NodeRun& own, v1::KeptNode& kept, v1::NodeEvent& event);

inline bool was_measured(v1::Status status) { return status == v1::PASS || status == v1::WARN || status == v1::FAIL; }

// Whether its verdict speaks only for the rails and the company that its run had.
bool uses_rails(const std::string& check);

}  // namespace muster
