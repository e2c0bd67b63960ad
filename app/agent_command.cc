#include <fmt/core.h>
#include <pthread.h>

#include <csignal>
#include <cstdio>

#include "agent/agent.h"
#include "agent/idle_pages.h"
#include "common/errors.h"
#include "common/files.h"
#include "coordinator/cli/command.h"
#include "coordinator/cli/run_options.h"

namespace muster {
namespace {

void log_line(const std::string& line) { std::fprintf(stderr, "muster agent: %s\n", line.c_str()); }

int run_agent(const Settings& settings, const Services& /*services*/) {
  const Host address = address_setting(settings, "listen", kAgentPort);
  AgentOptions options{.listen = address.endpoint(),
                       .name = printable(settings.text("name").value_or(read_value("/proc/sys/kernel/hostname"))),
                       .tls = trust_of(settings, TlsRole::kAgent, address.is_loopback() ? nullptr : &address),
                       .log = log_line,
                       .after_run = release_idle_pages};
  options.job_trust =
      configured_trust(settings.list("job-libraries"), settings.text("job-user").value_or(""), options.tls.has_value());

  // Blocked before any thread starts, so that only sigwait sees them.
  sigset_t endings;
  sigemptyset(&endings);
  sigaddset(&endings, SIGTERM);
  sigaddset(&endings, SIGINT);
  ::pthread_sigmask(SIG_BLOCK, &endings, nullptr);

  const Agent agent(options);
  release_idle_pages();
  log_line(fmt::format("{} listens on {}, {}", options.name, options.listen,
                       options.tls ? "with mutual TLS" : "without TLS"));
  int signal = 0;
  ::sigwait(&endings, &signal);
  log_line("stopping");
  return 0;
}

const CommandRegistration kAgentCommand(
    {.name = "agent",
     .purpose = "Serve this node to coordinators",
     .flags = Flags{{"listen", "ADDR[:PORT]", "Where to listen (default 127.0.0.1:7341)"},
                    {"name", "NAME", "This node's name (default: its host name)"},
                    {"job-libraries", "LIST",
                     "Folders from which a job's cuBLAS, cuDNN and NCCL may be loaded; needs TLS"},
                    {"job-user", "NAME", "The unprivileged user that loads them, if the agent runs as root"}} +
              trust_flags(),
     .run = run_agent});

}  // namespace
}  // namespace muster
