#include "agent/fingerprint/rdma/nccl_settings.h"

#include <string>

#include "common/files.h"
#include "common/job_variables.h"
#include "common/text.h"

namespace muster {
namespace {

// A name that is set already keeps its value. A comment has no allowed name, so it needs no rule of its own.
void add_nccl_file(const std::filesystem::path& root, const std::filesystem::path& file, Environment& settings) {
  for (const auto& line : split(read_system_file(root / file.relative_path()).value_or(""), "\n")) {
    const size_t equals = line.find('=');
    if (equals != std::string::npos) settings.emplace(line.substr(0, equals), line.substr(equals + 1));
  }
}

}  // namespace

void read_nccl_settings(const std::filesystem::path& root, const Environment& environment,
                        v1::Fingerprint& fingerprint) {
  Environment settings = environment;
  if (const auto own = environment.find("NCCL_CONF_FILE"); own != environment.end() && !own->second.empty()) {
    add_nccl_file(root, std::filesystem::absolute(own->second), settings);
  } else if (const auto home = environment.find("HOME"); home != environment.end()) {
    add_nccl_file(root, home->second + "/.nccl.conf", settings);
  }
  add_nccl_file(root, "/etc/nccl.conf", settings);
  for (const auto& [name, value] : settings) {
    if (!name.starts_with("NCCL_") || !is_allowed_job_variable(name)) continue;
    auto& variable = *fingerprint.add_variables();
    variable.set_name(name);
    variable.set_value(printable(value));
  }
}

}  // namespace muster
