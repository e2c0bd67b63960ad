#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace muster::scan {

// A folder seen as "/", the way chroot would: no link and no ".." leads out of it. It opens only regular files, so
// no pipe or device can hold it up, and it remembers what it has seen.
class Root {
 public:
  enum class Kind { kMissing, kLinkLoop, kFile, kFolder, kLink, kSpecial };

  struct Entry {
    Kind kind = Kind::kMissing;
    // With links resolved.
    std::string path;
    uint64_t size = 0;
    bool executable = false;
    // Equal for hard links.
    std::pair<uint64_t, uint64_t> identity;
  };

  static constexpr size_t kUsualLimit = size_t{1} << 20U;

  // An empty `folder` is the node itself. Relative paths start at `workdir`.
  explicit Root(std::string folder = "", std::string workdir = "/");

  bool is_tree() const { return !folder_.empty(); }
  std::string absolute(std::string_view path) const;

  // Follows links, so the kind is never kLink.
  Entry find(std::string_view path) const;
  // Empty when it is missing.
  std::string real_path(std::string_view path) const { return find(path).path; }
  bool exists(std::string_view path) const { return !real_path(path).empty(); }
  bool is_file(std::string_view path) const { return find(path).kind == Kind::kFile; }
  bool is_folder(std::string_view path) const { return find(path).kind == Kind::kFolder; }
  // Empty when it is no link.
  std::string link_target(std::string_view path) const;
  // Without "." and "..", if that names the same file.
  std::string tidy(std::string_view path) const;

  // The start of a regular file; empty for anything else.
  std::string read(std::string_view path, size_t limit = kUsualLimit) const;
  // Trimmed, without the empty ones.
  std::vector<std::string> lines(std::string_view path, size_t limit = kUsualLimit) const;
  // Names, sorted.
  const std::vector<std::string>& list(std::string_view folder) const;
  // The paths that match a shell pattern, under a folder whose own name is no pattern.
  std::vector<std::string> glob(std::string_view folder, std::string_view pattern) const;

  // Where this process finds an entry.
  std::string host_path(const Entry& entry) const { return folder_ + entry.path; }

 private:
  Entry walk(const std::string& from, std::string_view path, int& links_left) const;
  const Entry& inspect(const std::string& path) const;

  std::string folder_;
  std::string workdir_;
  // An entry of a link has its target as `path`.
  mutable std::unordered_map<std::string, Entry> seen_;
  // Where each path's folder led, and the links that were then left to follow.
  mutable std::unordered_map<std::string, std::pair<Entry, int>> walked_;
  mutable std::unordered_map<std::string, std::vector<std::string>> listings_;
};

std::string folder_of(std::string_view path);
std::string name_of(std::string_view path);
std::string path_under(std::string_view folder, std::string_view name);

}  // namespace muster::scan
