// Small readings of a record that several formats share.
#pragma once

#include <optional>
#include <string>

#include "muster/v1/record.pb.h"

namespace muster {

// Of an RFC 3339 time, since 1970. Empty when the text is none.
std::optional<double> moment_of(const std::string& time);

// A speed, where more is better, that does not merely follow from another.
bool is_rate(const v1::Measurement& measurement);

// Whether it is one node's, and not a rail's or the whole job's.
bool is_of_one_node(const v1::Result& result);

}  // namespace muster
