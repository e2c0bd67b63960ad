#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

namespace muster {

// The leader's addresses, left in a folder that its members may share, for as long as it waits for them. mpirun and
// etcd name no node, and Slurm's name for one need not resolve. A note is only a hint: the key proves the leader.
class LeaderNote {
 public:
  // Null when another's is there. A folder that cannot be written is no error.
  static std::unique_ptr<LeaderNote> leave(const std::filesystem::path& folder, const std::string& tag,
                                           const std::vector<std::string>& addresses);
  static std::vector<std::string> read(const std::filesystem::path& folder, const std::string& tag);
  static void remove(const std::filesystem::path& folder, const std::string& tag);

  LeaderNote(std::filesystem::path path, std::string content) : path_(std::move(path)), content_(std::move(content)) {}
  LeaderNote(const LeaderNote&) = delete;
  LeaderNote& operator=(const LeaderNote&) = delete;
  ~LeaderNote();

  // Another node took this note for a killed leader's, and left its own.
  bool replaced() const;

 private:
  std::filesystem::path path_;
  std::string content_;
};

}  // namespace muster
