#include "agent/fingerprint/software/loader/root.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <filesystem>
#include <memory>

#include "common/text.h"
#include "common/unique_fd.h"

namespace muster::scan {
namespace {

constexpr int kMostLinks = 40;  // the kernel's limit
constexpr size_t kMostNames = 100000;
constexpr size_t kMostMatches = 2048;

Root::Kind kind_of(mode_t mode) {
  if (S_ISREG(mode)) return Root::Kind::kFile;
  if (S_ISDIR(mode)) return Root::Kind::kFolder;
  return S_ISLNK(mode) ? Root::Kind::kLink : Root::Kind::kSpecial;
}

}  // namespace

std::string folder_of(std::string_view path) {
  const size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
  return std::string(path.substr(0, std::max<size_t>(slash, 1)));
}

std::string name_of(std::string_view path) { return std::string(path.substr(path.rfind('/') + 1)); }

std::string path_under(std::string_view folder, std::string_view name) {
  std::string path;
  path.reserve(folder.size() + 1 + name.size());
  path += folder;
  if (!path.ends_with('/')) path += '/';
  path += name;
  return path;
}

Root::Root(std::string folder, std::string workdir) : folder_(std::move(folder)), workdir_(std::move(workdir)) {
  if (!workdir_.starts_with('/')) workdir_.insert(0, "/");
}

std::string Root::absolute(std::string_view path) const {
  return path.starts_with('/') ? std::string(path) : path_under(workdir_, path);
}

const Root::Entry& Root::inspect(const std::string& path) const {
  const auto [place, fresh] = seen_.try_emplace(path);
  Entry& entry = place->second;
  struct stat status {};
  if (!fresh || ::lstat((folder_ + path).c_str(), &status) != 0) return entry;
  entry = {kind_of(status.st_mode),
           path,
           static_cast<uint64_t>(status.st_size),
           (status.st_mode & 0111U) != 0,
           {status.st_dev, status.st_ino}};
  std::error_code ignored;
  if (entry.kind == Kind::kLink) entry.path = std::filesystem::read_symlink(folder_ + path, ignored);
  return entry;
}

Root::Entry Root::walk(const std::string& from, std::string_view path, int& links_left) const {
  if (path.empty() || path.size() >= PATH_MAX || path.find('\0') != std::string_view::npos) return {};
  Entry at = inspect(path.starts_with('/') ? "/" : from);
  while (!path.empty()) {
    const std::string_view part = path.substr(0, path.find('/'));
    path.remove_prefix(std::min(path.size(), part.size() + 1));
    if (at.kind != Kind::kFolder) return at.kind == Kind::kLinkLoop ? at : Entry{};
    if (part.empty() || part == ".") continue;
    const Entry& next = inspect(part == ".." ? folder_of(at.path) : path_under(at.path, part));
    if (next.kind == Kind::kLink && --links_left < 0) return {.kind = Kind::kLinkLoop};
    at = next.kind == Kind::kLink ? walk(at.path, next.path, links_left) : next;
  }
  return at;
}

Root::Entry Root::find(std::string_view path) const {
  const std::string whole = absolute(path);
  if (path.empty() || whole.size() >= PATH_MAX) return {};
  const size_t name_at = whole.rfind('/') + 1;
  const auto [place, fresh] = walked_.try_emplace(whole.substr(0, name_at), Entry{}, kMostLinks);
  if (fresh) place->second.first = walk("/", place->first, place->second.second);
  const Entry& folder = place->second.first;
  if (name_at == whole.size() || folder.kind == Kind::kLinkLoop) return folder;
  int links_left = place->second.second;
  return folder.kind == Kind::kFolder ? walk(folder.path, std::string_view(whole).substr(name_at), links_left)
                                      : Entry{};
}

std::string Root::link_target(std::string_view path) const {
  const std::string folder = real_path(folder_of(path));
  if (folder.empty()) return "";
  const Entry& entry = inspect(path_under(folder, name_of(path)));
  return entry.kind == Kind::kLink ? entry.path : "";
}

std::string Root::tidy(std::string_view path) const {
  std::string whole = absolute(path);
  if (whole.find("/.") == std::string::npos && whole.find("//") == std::string::npos && !whole.ends_with('/'))
    return whole;
  std::string plain = std::filesystem::path(whole).lexically_normal();
  if (plain.size() > 1 && plain.ends_with('/')) plain.pop_back();
  return real_path(plain) == real_path(whole) ? plain : whole;
}

std::string Root::read(std::string_view path, size_t limit) const {
  const Entry entry = find(path);
  if (entry.kind != Kind::kFile) return "";
  const UniqueFd file(::open(host_path(entry).c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW));
  std::string bytes;
  bytes.reserve(std::min<uint64_t>(entry.size, limit));
  std::array<char, 65536> block;
  while (file && bytes.size() < limit) {
    const ssize_t got = ::read(file.get(), block.data(), std::min(block.size(), limit - bytes.size()));
    if (got <= 0) break;
    bytes.append(block.data(), got);
  }
  return bytes;
}

std::vector<std::string> Root::lines(std::string_view path, size_t limit) const {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  const std::string text = read(path, limit);
  return split(std::string_view(text).substr(text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0), "\n");
}

const std::vector<std::string>& Root::list(std::string_view folder) const {
  const Entry entry = find(folder);
  const auto [place, fresh] = listings_.try_emplace(entry.path);
  auto& names = place->second;
  if (!fresh || entry.kind != Kind::kFolder) return names;
  const auto close = [](DIR* open) { ::closedir(open); };
  const std::unique_ptr<DIR, decltype(close)> listing(::opendir(host_path(entry).c_str()), close);
  while (listing && names.size() < kMostNames) {
    const dirent* next = ::readdir(listing.get());
    if (next == nullptr) break;
    const std::string_view name = next->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  std::sort(names.begin(), names.end());
  return names;
}

std::vector<std::string> Root::glob(std::string_view folder, std::string_view pattern) const {
  if (folder.empty()) return {};
  std::vector<std::string> paths{std::string(folder)};
  for (const auto& part : split(pattern, "/")) {
    std::vector<std::string> matches;
    for (const auto& path : paths) {
      if (part.find_first_of("*?[") == std::string::npos) {
        if (exists(path_under(path, part))) matches.push_back(path_under(path, part));
        continue;
      }
      for (const auto& name : list(path)) {
        if (matches.size() < kMostMatches && ::fnmatch(part.c_str(), name.c_str(), FNM_PERIOD) == 0)
          matches.push_back(path_under(path, name));
      }
    }
    paths = std::move(matches);
  }
  return paths;
}

}  // namespace muster::scan
