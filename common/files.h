// Reading the system's files and the user's, and replacing a file safely.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/text.h"

namespace muster {

// A file of /proc, /sys or /etc; empty when it cannot be read.
std::optional<std::string> read_system_file(const std::filesystem::path& path);

// A one-value file of /proc or /sys, trimmed and printable; "" when it cannot be read.
std::string read_value(const std::filesystem::path& path);

template <typename Number>
std::optional<Number> read_number(const std::filesystem::path& path) {
  return parse_number<Number>(read_value(path));
}

// The last part of a symbolic link's target; "" when it is no link.
std::string link_name(const std::filesystem::path& path);

// Sorted; empty when the folder cannot be read.
std::vector<std::filesystem::path> list_directory(const std::filesystem::path& path);

// A file that a person saved, as UTF-8 with LF line ends and no byte-order mark. It may be UTF-16, or a pipe.
// Throws InputError, naming the file, when it is unreadable, binary or over the limit.
std::string read_text_file(const std::filesystem::path& path, size_t limit_mib);

// The same for a log, which after a crash has zeros where lines were not written. Each zero ends a line.
std::string read_log_file(const std::filesystem::path& path, size_t limit_mib);

// A reader sees the old content or the new, never a part. Throws InputError.
void replace_file(const std::filesystem::path& path, std::string_view content);

// Throws the InputError that replace_file would, before there is anything to lose.
void require_writable(const std::filesystem::path& path);

}  // namespace muster
