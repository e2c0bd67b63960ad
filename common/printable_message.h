// Whatever comes from a node or a saved file passes through here, so that no later code can print an escape code.
#pragma once

#include <google/protobuf/message.h>

namespace muster {

// Applies printable() to every string, those inside an Any too. False when an Any is damaged, or of a type that
// this release does not know; that Any is then cleared.
bool make_printable(google::protobuf::Message& message);

}  // namespace muster
