#include <fmt/core.h>

#include <filesystem>

#include "coordinator/cli/command.h"
#include "coordinator/store/certificates.h"

namespace muster {
namespace {

int run_certs(const Settings& settings, const Services& /*services*/) {
  const std::filesystem::path folder = settings.text("DIR").value_or("");
  write_certificates(folder);
  fmt::print("Copy {0} to every node, and run there:\n  muster agent --listen 0.0.0.0 --tls-dir {0}\n",
             (folder / "agent").string());
  fmt::print("Keep {0} off the nodes, and run:\n  muster check --hosts LIST --tls-dir {0}\n",
             (folder / "coordinator").string());
  fmt::print("`muster serve` takes {}, which stays off the nodes too; gates on the nodes call it with {}\n",
             (folder / "server").string(), (folder / "reader").string());
  return 0;
}

const CommandRegistration kCertsCommand({.name = "certs",
                                         .purpose = "Write a folder in DIR for each side of mutual TLS",
                                         .argument = "DIR",
                                         .run = run_certs});

}  // namespace
}  // namespace muster
