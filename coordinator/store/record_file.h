#pragma once

#include <filesystem>
#include <string>

#include "muster/v1/record.pb.h"

namespace muster {

inline constexpr size_t kRecordLimitMib = 2000;

// Protobuf's JSON mapping, with the schema's own field names, and with zeros and empty lists printed.
std::string to_json(const google::protobuf::Message& message);

// Throws InputError, naming the file, for anything but a whole record of a format that this release reads.
v1::Record read_record(const std::filesystem::path& path);

}  // namespace muster
