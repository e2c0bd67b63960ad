#include "kernels/paddle/python_process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>

#include <cstring>
#include <deque>
#include <fstream>

#include "common/child_process.h"
#include "common/job_python_variables.h"
#include "common/listed_variables.h"
#include "common/text.h"
#include "kernels/runtime/worker.h"

namespace muster {
namespace {

// Each would override a flag, and the task's flags already hold what the job's variables make of them.
// The last would confine run_check() to some GPUs, and the launcher replaces it for the job.
bool steers_launcher(const std::string& name) {
  const bool paddles = name.starts_with("PADDLE_") && name != "PADDLE_DISTRI_BACKEND" && name != "PADDLE_XCCL_BACKEND";
  return paddles || name == "POD_IP" || name == "DISTRIBUTED_TRAINER_ENDPOINTS" || name == "FLAGS_selected_gpus";
}

Environment variables_for_python(const v1::RealPaddleTask& task) {
  const Environment own = current_environment();
  Environment variables = own;
  for (const auto& [granted, value] : own) {
    if (!granted.starts_with(kForPythonPrefix)) continue;
    const std::string name = granted.substr(kForPythonPrefix.size());
    // An agent within the job has the value itself, with the proxy's password.
    const bool has_original = own.contains(name) && recorded_value(name, own.at(name)) == value;
    if (!has_original && name != "TMPDIR") variables[name] = value;
  }
  std::erase_if(variables,
                [](const auto& each) { return each.first.starts_with("MUSTER_") || steers_launcher(each.first); });
  variables.erase("CUDA_VISIBLE_DEVICES");
  if (task.has_visible_devices()) variables["CUDA_VISIBLE_DEVICES"] = task.visible_devices();
  variables["PYTHONDONTWRITEBYTECODE"] = "1";
  return variables;
}

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  for (auto& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

PythonProcess::PythonProcess(const v1::RealPaddleTask& task, const std::vector<std::string>& arguments,
                             const std::filesystem::path& output) {
  const char* python = std::getenv(kWorkerPythonVariable);
  if (python == nullptr) throw TaskError::unavailable("the agent granted no interpreter");
  std::vector<std::string> words{python, "-u"};
  words.insert(words.end(), arguments.begin(), arguments.end());
  std::vector<std::string> assignments;
  for (const auto& [name, value] : variables_for_python(task)) assignments.push_back(name + "=" + value);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output.c_str(), O_WRONLY | O_CREAT | O_APPEND, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  const int error =
      ::posix_spawn(&pid_, python, &actions, nullptr, pointers_to(words).data(), pointers_to(assignments).data());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw TaskError::unavailable(fmt::format("cannot start {}: {}", python, std::strerror(error)));
}

std::optional<int> PythonProcess::exit_code() {
  constexpr int kSignalled = 128;
  if (int status = 0; !exit_code_ && ::waitpid(pid_, &status, WNOHANG) == pid_)
    exit_code_ = WIFEXITED(status) ? WEXITSTATUS(status) : kSignalled + WTERMSIG(status);
  return exit_code_;
}

std::vector<std::string> end_of_log(const std::filesystem::path& path) {
  constexpr size_t kMostLines = 60;
  constexpr size_t kLongestLine = 300;
  std::ifstream file(path);
  std::deque<std::string> lines;
  for (std::string line; std::getline(file, line);) {
    // For a rank that failed, the launcher prints the whole environment, secrets included.
    if (trim(line).empty() || line.starts_with("env {")) continue;
    lines.push_back(printable(line.substr(0, kLongestLine)));
    if (lines.size() > kMostLines) lines.pop_front();
  }
  return {lines.begin(), lines.end()};
}

}  // namespace muster
