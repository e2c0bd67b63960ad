#include <fmt/core.h>

#include <cstdlib>

#include "agent/fingerprint/software/collectors.h"
#include "common/listed_variables.h"
#include "common/printable_message.h"
#include "common/text.h"
#include "kernels/runtime/worker.h"

namespace muster::scan {
namespace {

// FNV-1a of 128 bits. The schema has no maps, so equal messages have equal bytes.
std::string digest_of(const v1::Software& software) {
  __extension__ using Wide = unsigned __int128;
  constexpr Wide kPrime = (Wide{1} << 88U) + 0x13b;
  Wide hash = (Wide{0x6c62272e07bb0142} << 64U) + 0x62b821756295c58d;
  for (const unsigned char byte : software.SerializeAsString()) hash = (hash ^ byte) * kPrime;
  return fmt::format("{:016x}{:016x}", static_cast<uint64_t>(hash >> 64U), static_cast<uint64_t>(hash));
}

Environment variables_for(const v1::ReadSoftwareTask& task) {
  Environment variables;
  for (const auto& variable : task.env()) {
    if (is_listed_job_variable(variable.name()))
      variables[variable.name()] = recorded_value(variable.name(), variable.value());
  }
  // A container's image sets these for the agent as it does for the job.
  for (const char* name : {"PATH", "LD_LIBRARY_PATH", "CUDA_HOME"}) {
    if (const char* own = std::getenv(name); own != nullptr && task.root().empty()) variables.emplace(name, own);
  }
  return variables;
}

v1::SoftwareScan read_software(const v1::ReadSoftwareTask& task, TaskContext& /*context*/) {
  return scan_software(task);
}

const TaskHandler kReadSoftwareHandler(read_software);

}  // namespace

v1::SoftwareScan scan_software(const v1::ReadSoftwareTask& task) {
  const Root root(task.root(), task.workdir());
  if (!root.is_folder("/")) throw TaskError::unavailable(in_quotes(task.root()) + " is not a folder");
  const Job job{root, task.python(), task.workdir(), variables_for(task), task.only_gpu_libraries()};
  v1::SoftwareScan scan;
  auto& software = *scan.mutable_software();
  software.set_only_gpu_libraries(job.only_gpu_libraries);
  if (job.only_gpu_libraries) {
    for (const auto collect : {read_python, read_libraries}) collect(job, software);
  } else {
    for (const auto collect : {read_system_packages, read_python, read_python_packages, read_toolkits, read_libraries,
                               read_platform, read_driver, read_tools, read_headers, read_source_build}) {
      collect(job, software);
    }
    if (root.is_tree()) read_machine_of_tree(root, *scan.mutable_fingerprint());
    read_surroundings(job, *scan.mutable_fingerprint());
  }
  for (const auto& [name, value] : job.variables) {
    auto& variable = *software.add_variables();
    variable.set_name(name);
    variable.set_value(value);
  }
  if (auto* os = root.is_tree() ? scan.mutable_fingerprint()->mutable_os() : nullptr) {
    os->set_architecture(software.platform().machine());
    os->set_glibc(software.platform().glibc());
  }
  make_printable(scan);  // any byte may be in a file's name or text
  software.set_id(digest_of(software));
  return scan;
}

}  // namespace muster::scan
