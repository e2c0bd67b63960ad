#include "coordinator/inputs/launch_wrappers.h"

#include <algorithm>
#include <filesystem>

#include "common/text.h"

namespace muster {
namespace {

std::string first_wrapper(const Words& command, std::string_view names) {
  const Words known = split(names);
  for (const auto& word : command) {
    std::string program = std::filesystem::path(word).filename();
    if (assigned_name(word).empty() && std::ranges::count(known, program) > 0) return program;
  }
  return "";
}

}  // namespace

LaunchWrappers wrappers_in(const Words& command) {
  LaunchWrappers wrappers{.spreads = first_wrapper(command, "srun mpirun mpiexec pdsh clush"),
                          .hides_node = first_wrapper(command, "docker podman nerdctl kubectl"),
                          .hides_files = first_wrapper(command, "apptainer singularity enroot shifter ch-run chroot"),
                          .hides_python = first_wrapper(command, "conda mamba micromamba uv poetry pipenv pixi pdm")};
  const auto names_image = [](const std::string& word) { return word.starts_with("--container-image"); };
  if (std::ranges::any_of(command, names_image)) wrappers.hides_files = "srun";
  if (!wrappers.hides_node.empty()) wrappers.hides_files = wrappers.hides_node;
  if (!wrappers.hides_files.empty()) wrappers.hides_python = wrappers.hides_files;
  return wrappers;
}

std::string folder_after_wrappers(const Words& command, const std::string& folder) {
  std::filesystem::path reached(folder);
  const auto enter = [&](const std::filesystem::path& next) {
    if (next.is_absolute() || !reached.empty()) reached /= next;
  };
  bool after_env = false;
  for (size_t at = 0; at + 1 < command.size(); ++at) {
    const std::string& word = command[at];
    if (word.starts_with("--chdir=")) enter(word.substr(word.find('=') + 1));
    if (word == "--chdir" || (word == "-C" && after_env)) enter(command[++at]);
    after_env = std::filesystem::path(word).filename() == "env" || (after_env && word.starts_with('-'));
  }
  return reached;
}

}  // namespace muster
