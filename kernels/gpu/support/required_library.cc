#include "kernels/gpu/support/required_library.h"

#include <cstdlib>
#include <utility>

#include "common/files.h"
#include "common/install.h"
#include "kernels/runtime/job_libraries.h"

namespace muster {
namespace {

SharedLibrary open_required(const std::string& title, std::initializer_list<std::string> files) {
  const std::string_view first = *files.begin();
  if (auto library = open_job_library(first.substr(0, first.find(".so")))) return *library;
  std::string error;
  for (const auto& folder : cuda_library_folders()) {
    for (const auto& file : files) {
      if (auto library = SharedLibrary::open({(folder / file).string()}, error.empty() ? &error : nullptr))
        return *library;
    }
  }
  throw TaskError::unavailable(title + " cannot be loaded: " + error);
}

}  // namespace

std::vector<std::filesystem::path> cuda_library_folders() {
  std::vector<std::filesystem::path> toolkits;
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"}) {
    if (const char* value = std::getenv(variable); value != nullptr && *value == '/') toolkits.emplace_back(value);
  }
  for (const auto& folder : list_directory("/usr/local")) {
    if (folder.filename().string().starts_with("cuda")) toolkits.push_back(folder);
  }
  toolkits.emplace_back("/opt/cuda");

  std::vector<std::filesystem::path> folders = {""};
  for (const auto& toolkit : toolkits) folders.insert(folders.end(), {toolkit / "lib64", toolkit / "lib"});
  folders.push_back(install_prefix() / "lib/muster-nvidia");  // last, since no job will run with these
  return folders;
}

RequiredLibrary::RequiredLibrary(std::string title, std::initializer_list<std::string> files)
    : title_(std::move(title)), library_(open_required(title_, files)) {}

}  // namespace muster
