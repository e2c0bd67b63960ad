#include <fmt/core.h>

#include <thread>

#include "coordinator/cli/command.h"
#include "coordinator/cli/process_setup.h"
#include "coordinator/serve/api/api_server.h"
#include "coordinator/serve/options.h"
#include "coordinator/serve/pages.h"

namespace muster {
namespace {

int run_serve(const Settings& settings, const Services& /*services*/) {
  const std::atomic<bool>& ending = *catch_interrupts();
  allow_many_sockets();
  Station station(settings);
  const ServeOptions& options = station.options();
  const ApiServer api(station);
  Pages pages(station);
  std::optional<HttpServer> http;
  if (options.http)
    http.emplace(options.http->name, options.http->port, [&](const std::string& path) { return pages.get(path); });
  station.start();
  if (http) serve_log(fmt::format("the page is at http://{}/", options.http->endpoint()));
  serve_log(fmt::format("listens on {}, {}", options.api.endpoint(), options.tls ? "with mutual TLS" : "without TLS"));

  while (!ending) std::this_thread::sleep_for(std::chrono::milliseconds(100));
  serve_log("stopping");
  station.stop();
  return 0;
}

const CommandRegistration kServeCommand({.name = "serve",
                                         .purpose = "Check idle nodes on a schedule, and answer gates and operators",
                                         .flags = serve_flags(),
                                         .run = run_serve});

}  // namespace
}  // namespace muster
