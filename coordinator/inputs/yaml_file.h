#pragma once

#include <filesystem>
#include <string>

namespace muster {

// The text of a user's YAML file of up to 1 MiB, once it is known to be one document that is safe to load.
// Throws InputError with the line at fault.
std::string read_yaml_file(const std::filesystem::path& path);

}  // namespace muster
