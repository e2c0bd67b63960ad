// Each part's rates over time. Its reference is the most that it has held through several passing runs in a row. That
// only ever rises, so neither a failing run nor slow decay can make slowness look normal.
#pragma once

#include "coordinator/history/node_run.h"
#include "muster/v1/history_file.pb.h"

namespace muster {

// Values from before `oldest` leave the trends, and a rate that has not been seen since then is dropped.
void keep_rates(const NodeRun& own, int64_t oldest, v1::KeptRates& kept);

// With its trend.
v1::RateHistory history_of(const v1::KeptRate& kept);

}  // namespace muster
