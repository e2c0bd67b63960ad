#pragma once

#include "muster/v1/record.pb.h"

namespace muster {

// For --busy skip, once the fingerprints are in: a node on which a job computes with a GPU that was to be loaded leaves
// the run, as one that another run holds does.
void leave_out_nodes_in_use(v1::Record& record);

}  // namespace muster
