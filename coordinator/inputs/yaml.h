#pragma once

#include <google/protobuf/message.h>

#include <string>
#include <string_view>

namespace muster {

// Fills a message from YAML whose keys are the message's field names. Throws InputError with `source`, the line
// and the cause: an unknown or repeated key, or a value of the wrong kind. A user's text must come from read_yaml_file.
void parse_yaml(const std::string& text, std::string_view source, google::protobuf::Message& message);

}  // namespace muster
