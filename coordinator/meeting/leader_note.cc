#include "coordinator/meeting/leader_note.h"

#include <algorithm>

#include "common/files.h"
#include "common/text.h"
#include "coordinator/meeting/addresses.h"
#include "coordinator/meeting/secret.h"

namespace muster {
namespace {

std::filesystem::path note_path(const std::filesystem::path& folder, const std::string& tag) {
  return folder / ("leader-" + tag);
}

std::optional<std::string> read_afresh(const std::filesystem::path& path) {
  // NFS remembers that a file was missing until its folder is opened again.
  const auto files = list_directory(path.parent_path());
  return std::ranges::find(files, path) == files.end() ? std::nullopt : read_system_file(path);
}

}  // namespace

std::unique_ptr<LeaderNote> LeaderNote::leave(const std::filesystem::path& folder, const std::string& tag,
                                              const std::vector<std::string>& addresses) {
  const std::string content = addresses.empty() ? "127.0.0.1" : join(addresses, "\n");
  if (create_private_file(note_path(folder, tag), content + "\n") == std::errc::file_exists) return nullptr;
  return std::make_unique<LeaderNote>(note_path(folder, tag), content);
}

LeaderNote::~LeaderNote() {
  if (std::error_code ignored; !replaced()) std::filesystem::remove(path_, ignored);
}

bool LeaderNote::replaced() const { return trim(read_afresh(path_).value_or(content_)) != content_; }

void LeaderNote::remove(const std::filesystem::path& folder, const std::string& tag) {
  std::error_code ignored;
  std::filesystem::remove(note_path(folder, tag), ignored);
}

std::vector<std::string> LeaderNote::read(const std::filesystem::path& folder, const std::string& tag) {
  constexpr size_t kMostAddresses = 16;
  auto addresses = split(read_afresh(note_path(folder, tag)).value_or(""));
  std::erase_if(addresses, [](const std::string& word) { return !socket_address_of(word, 0); });
  addresses.resize(std::min(addresses.size(), kMostAddresses));
  return addresses;
}

}  // namespace muster
