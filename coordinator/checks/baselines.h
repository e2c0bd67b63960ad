#pragma once

#include <optional>
#include <string_view>

#include "coordinator/checks/rates.h"

namespace muster {

// What the rate's part reached in earlier runs under the same conditions, if the inputs say.
std::optional<double> own_past(const RunView& run, std::string_view check, const Rate& rate);

// The end of a fix: how to accept a rate that falls short of this reference.
std::string if_normal(std::string_view reference);

}  // namespace muster
