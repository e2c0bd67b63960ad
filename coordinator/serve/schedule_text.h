#pragma once

#include <string>

#include "muster/v1/serve.pb.h"

namespace muster {

// What `muster history --server` says of the periodic checks; "" when there are none. `now` is in Unix seconds.
std::string schedule_text(const v1::Schedule& schedule, int64_t now);

}  // namespace muster
