#include "common/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "common/errors.h"
#include "common/text_encoding.h"
#include "common/unique_fd.h"

namespace muster {
namespace fs = std::filesystem;
namespace {

// Leaves the cause of a failure in errno: EFBIG past the limit.
std::optional<std::string> read_bytes(const fs::path& path, size_t limit) {
  const UniqueFd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return std::nullopt;
  struct stat status {};
  bool too_large = ::fstat(file.get(), &status) == 0 && static_cast<size_t>(status.st_size) > limit;
  std::string bytes;
  std::array<char, 65536> block;
  while (!too_large) {
    const ssize_t got = ::read(file.get(), block.data(), block.size());
    if (got == 0) return bytes;
    if (got < 0 && errno != EINTR) return std::nullopt;
    if (got > 0) bytes.append(block.data(), got);
    too_large = bytes.size() > limit;
  }
  errno = EFBIG;
  return std::nullopt;
}

std::string read_users_file(const fs::path& path, size_t limit_mib) {
  const std::string name = printable(path.string());
  auto bytes = read_bytes(path, limit_mib << 20U);
  if (!bytes && errno == EFBIG) throw InputError(fmt::format("{} is over the limit of {} MiB", name, limit_mib));
  if (!bytes) throw InputError(fmt::format("cannot read {}: {}", name, std::strerror(errno)));
  return *std::move(bytes);
}

bool write_bytes(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(fd, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes.remove_prefix(written);
  }
  return true;
}

[[noreturn]] void refuse_write(const fs::path& path, int error) {
  throw InputError(fmt::format("cannot write {}: {}", printable(path.string()), std::strerror(error)));
}

// The file has no name until it is whole, so that a killed writer leaves nothing. NFS has no such files.
bool write_unnamed(const fs::path& path, mode_t mode, std::string_view content) {
  const UniqueFd file(::open(path.parent_path().c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, mode));
  const std::string handle = fmt::format("/proc/self/fd/{}", file.get());
  return file && write_bytes(file.get(), content) && ::fsync(file.get()) == 0 &&
         ::linkat(AT_FDCWD, handle.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

bool write_named(const fs::path& path, mode_t mode, std::string_view content) {
  const UniqueFd file(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  return file && write_bytes(file.get(), content) && ::fsync(file.get()) == 0;
}

// Devices and pipes, such as /dev/stdout, must be written and not replaced.
bool is_stream(const fs::path& path) {
  std::error_code ignored;
  return fs::is_other(path, ignored) || path.string().starts_with("/dev/std") || path.string().starts_with("/dev/fd/");
}

// Follows links, so that a link to the file stays one.
fs::path real_target(const fs::path& path) {
  std::error_code error;
  const auto target = fs::weakly_canonical(fs::absolute(path, error), error);
  return error ? path : target;
}

}  // namespace

std::optional<std::string> read_system_file(const fs::path& path) { return read_bytes(path, size_t{64} << 20U); }

std::string read_value(const fs::path& path) { return printable(trim(read_system_file(path).value_or(""))); }

std::string link_name(const fs::path& path) {
  std::error_code ignored;
  return printable(fs::read_symlink(path, ignored).filename().string());
}

std::vector<fs::path> list_directory(const fs::path& path) {
  std::vector<fs::path> entries;
  std::error_code error;
  for (fs::directory_iterator entry(path, error), end; !error && entry != end; entry.increment(error)) {
    entries.push_back(entry->path());
  }
  std::sort(entries.begin(), entries.end());
  return entries;
}

std::string read_text_file(const fs::path& path, size_t limit_mib) {
  auto text = decode_text(read_users_file(path, limit_mib));
  if (!text) throw InputError(fmt::format("{} is not a text file in UTF-8 or UTF-16", printable(path.string())));
  return *std::move(text);
}

std::string read_log_file(const fs::path& path, size_t limit_mib) {
  std::string bytes = read_users_file(path, limit_mib);
  if (auto text = decode_text(bytes)) return *std::move(text);
  std::ranges::replace(bytes, '\0', '\n');
  return bytes;
}

void replace_file(const fs::path& path, std::string_view content) {
  if (is_stream(path)) {
    const UniqueFd stream(::open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
    if (!stream || !write_bytes(stream.get(), content)) refuse_write(path, errno);
    return;
  }
  const fs::path target = real_target(path);
  const fs::path draft = fmt::format("{}.{}.tmp", target.string(), ::getpid());
  struct stat old {};
  const mode_t mode = ::stat(target.c_str(), &old) == 0 ? old.st_mode & 0777U : 0666U;
  ::unlink(draft.c_str());
  const bool written = write_unnamed(draft, mode, content) || write_named(draft, mode, content);
  if (!written || ::rename(draft.c_str(), target.c_str()) != 0) {
    const int error = errno;
    ::unlink(draft.c_str());
    refuse_write(path, error);
  }
}

void require_writable(const fs::path& path) {
  if (is_stream(path)) return;
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) refuse_write(path, EISDIR);
  if (::access((real_target(path).parent_path() / ".").c_str(), W_OK) != 0) refuse_write(path, errno);
}

}  // namespace muster
