#pragma once

#include <string>

#include "muster/v1/record.pb.h"

namespace muster {

// One page that loads nothing and is whole without its script. It carries its own content security policy, which
// allows its one style sheet and its one script by their hashes.
std::string html_report(const v1::Record& record);

}  // namespace muster
