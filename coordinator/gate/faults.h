#pragma once

#include <string_view>
#include <vector>

#include "muster/v1/record.pb.h"

namespace muster {

// A finding that blames a node, with the level of the run that found it.
struct NodeFault {
  v1::Finding finding;
  v1::Level level = v1::QUICK;
};

using NodeFaults = std::vector<NodeFault>;

// A part that has computed wrongly once may pass the next thousand tests, so no pass clears it.
bool is_wrong_value(std::string_view finding_id);

// Wrong values, then the others that drain, then the rest.
void put_gravest_first(NodeFaults& faults);

NodeFaults those_that_drain(NodeFaults faults);

// "GPU 3: a product is wrong", in at most that many bytes, with no character that means anything to a shell, to
// scontrol or to a table. Part of a finding's text comes from the node.
std::string plain_account(const v1::Finding& finding, size_t most_bytes);
std::string plain_text(std::string_view text, size_t most_bytes);

}  // namespace muster
