#pragma once

#include "coordinator/history/node_run.h"
#include "muster/v1/history_file.pb.h"

namespace muster {

// Brings the kept fingerprint up to date. A reboot or a change goes into the event, and expires the node's verdicts.
void note_changes(const NodeRun& own, v1::KeptNode& kept, v1::NodeEvent& event);

}  // namespace muster
