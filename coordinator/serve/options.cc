#include "coordinator/serve/options.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <set>

#include "common/numbers.h"
#include "common/text.h"
#include "coordinator/cli/check_options.h"
#include "coordinator/cli/run_options.h"
#include "coordinator/inputs/duration.h"
#include "coordinator/serve/api/client.h"
#include "coordinator/serve/nodes/scheduler.h"

namespace muster {
namespace {

constexpr uint16_t kHttpPort = 7339;

Flags flags_of_its_runs() {
  const std::set<std::string> left_out{"deep", "devices", "format", "output", "record", "history"};
  Flags flags = check_flags();
  std::erase_if(flags, [&](const Flag& flag) { return left_out.contains(flag.name); });
  return flags + Flags{{"timeout", "DURATION", "For each periodic run (default 15m, and more with --most-pairs)"}};
}

Retention retention_of(const Settings& settings) {
  constexpr uint32_t kMostMib = 1U << 20U;
  constexpr double kLongestKeep = 3650 * 86400;
  Retention retention;
  if (const auto text = settings.text("keep")) {
    retention.keep_s = parse_duration(*text).value_or(0);
    if (retention.keep_s < 1 || retention.keep_s > kLongestKeep)
      settings.refuse("keep", fmt::format("{} is not a duration such as 12h or 90d, up to 3650d", in_quotes(*text)));
  }
  if (const auto mib = settings.count("keep-records-mib", 1, kMostMib)) retention.record_bytes = *mib * kMebibyte;
  return retention;
}

std::optional<Host> http_address(const Settings& settings) {
  const std::string word = lower(trim(settings.text("http").value_or("")));
  if (word == "off" || word == "false" || word == "no" || word == "none") return std::nullopt;
  return address_setting(settings, "http", kHttpPort);
}

}  // namespace

Flags serve_flags() {
  return Flags{{"config", "FILE", "The settings, in place of /etc/muster/muster.yaml"},
               {"listen", "ADDR[:PORT]", "Where the gRPC API listens (default 127.0.0.1:7340)"},
               {"http", "ADDR[:PORT]|off", "Where the page and the metrics are shown (default 127.0.0.1:7339)"}} +
         trust_flags() +
         Flags{{"history", "FILE", "The runs of the past (default /var/lib/muster/history.db)"},
               {"keep", "DURATION", "How long runs and their rates are kept (default 90d)"},
               {"keep-records-mib", "N", "The room for whole records (default 2048)"},
               {"max-age", "DURATION", "How long a verdict counts, where a caller does not say (default 24h)"}} +
         host_flags() +
         Flags{{"discover", "NAME[:PORT]", "A DNS name with an address for each agent, such as a headless service"},
               {"roll-call", "DURATION", "How often every agent is asked for its name and boot (default 30s)"},
               {"fingerprint-every", "DURATION", "How often every node is looked at for changes (default 10m)"},
               {"every", "DURATION", "Check the idle nodes this often (default: never)"},
               {"most-pairs", "N", "How many pairs may load the fabric at once in a periodic run (default: all)"}} +
         scheduler_flags() + flags_of_its_runs();
}

ServeOptions::ServeOptions(const Settings& settings)
    : api(address_setting(settings, "listen", kServerPort)),
      http(http_address(settings)),
      tls(trust_of(settings, TlsRole::kServer, api.is_loopback() ? nullptr : &api)),
      history(settings.text("history").value_or("/var/lib/muster/history.db")),
      retention(retention_of(settings)),
      max_age_s(settings.seconds("max-age").value_or(86400)),
      every_s(settings.seconds("every").value_or(0)),
      roll_call_s(settings.seconds("roll-call").value_or(30)) {}

void serve_log(const std::string& line) { std::fprintf(stderr, "muster serve: %s\n", printable(line).c_str()); }

}  // namespace muster
