#include "coordinator/history/history.h"

#include <fmt/core.h>

#include <filesystem>

#include "common/errors.h"
#include "common/text.h"
#include "coordinator/cli/command.h"
#include "coordinator/cli/delivery.h"
#include "coordinator/cli/run_history.h"
#include "coordinator/cli/run_options.h"
#include "coordinator/cli/stored_run.h"
#include "coordinator/history/history_text.h"
#include "coordinator/history/timestamps.h"
#include "coordinator/inputs/check_selection.h"
#include "coordinator/serve/api/client.h"
#include "coordinator/serve/schedule_text.h"
#include "coordinator/store/record_file.h"

namespace muster {
namespace {

constexpr double kUsualVerdictAgeSeconds = 86400;
constexpr uint32_t kMostRunsListed = 100000;

Flags history_flags() {
  return Flags{{"history", "FILE", "The file of `muster check --history`, or of `muster serve`"}} + server_flags() +
         trust_flags() + host_flags() +
         Flags{{"only", "LIST", "The rates of these check ids or families"},
               {"since", "TIME", "Leave out what is older: 2026-03-01, 2026-03-01T14:00 (UTC), or an age such as 7d"},
               {"last", "N", "How many runs to list (default 20)"},
               {"max-age", "DURATION", "The age at which a verdict expires (default 1d)"},
               {"all", "", "Also list the rates that are not slow"},
               {"run", "ID", "Draw this run, or the `last`, as `muster check` did"},
               {"forget", "", "Accept the present rates of --hosts as normal"}} +
         report_flags();
}

v1::HistoryQuery history_query_of(const Settings& settings) {
  v1::HistoryQuery query;
  for (const auto& host : hosts_of(settings)) query.add_nodes(host.label());
  if (const auto only = settings.list("only"); !only.empty()) {
    for (const auto& id : select_checks(only, {}, v1::SOAK)) query.add_checks(id);
  }
  if (const auto since = settings.text("since")) {
    const auto moment = parse_moment(*since);
    if (!moment) settings.refuse("since", "it is neither a date such as 2026-03-01, nor an age such as 7d");
    query.set_since(timestamp_of(*moment));
  }
  query.set_most_runs(settings.count("last", 1, kMostRunsListed).value_or(0));
  return query;
}

v1::StandingQuery standing_query_of(const Settings& settings, const v1::HistoryQuery& query) {
  v1::StandingQuery asked;
  for (const auto& node : query.nodes()) asked.add_nodes()->set_name(node);
  asked.set_max_age_s(settings.seconds("max-age").value_or(asks_server(settings) ? 0 : kUsualVerdictAgeSeconds));
  return asked;
}

size_t forget_references(const Settings& settings, const v1::HistoryQuery& query) {
  if (asks_server(settings)) {
    v1::ForgetReply reply;
    ServerClient(settings).call("/muster.v1.Coordinator/Forget", query, reply, kServerSeconds);
    return reply.references();
  }
  const std::string file = history_file(settings);
  if (std::error_code ignored; !std::filesystem::exists(file, ignored))
    settings.refuse("history", "there is no such file");
  return History(file, History::Access::kWrite).forget_references(query);
}

std::string forget(const Settings& settings, const v1::HistoryQuery& query) {
  // Hosts from the settings file would make a bare --forget forget the whole cluster.
  if (!settings.has_flag("hosts") && !settings.has_flag("hostfile"))
    settings.refuse("forget", "name the nodes with --hosts");
  const size_t forgotten = forget_references(settings, query);
  return fmt::format("Forgot {}. Three runs that pass make new ones.\n", count_of(forgotten, "reference"));
}

v1::Past past_in_file(const Settings& settings, const v1::HistoryQuery& query) {
  const History history(history_file(settings), History::Access::kRead);
  v1::Past past = history.past(query);
  *past.mutable_standings() = history.standings(standing_query_of(settings, query)).nodes();
  return past;
}

v1::Past past_on_server(const Settings& settings, const v1::HistoryQuery& query, std::string& schedule) {
  const ServerClient server(settings);
  v1::Past past = server.past(query, kServerSeconds);
  *past.mutable_standings() = server.standings(standing_query_of(settings, query), kServerSeconds).nodes();
  if (query.nodes().empty()) schedule = schedule_text(server.schedule(kServerSeconds), seconds_now());
  return past;
}

v1::Record run_named(const Settings& settings, const std::string& id) {
  return asks_server(settings) ? run_on_server(settings, id) : run_in_file(settings, id);
}

int run_history(const Settings& settings, const Services& /*services*/) {
  const std::string mode = settings.one_of({"run", "forget"});
  const Delivery delivery(settings, mode == "run" ? Delivery::Of::kJudgedRun : Delivery::Of::kAnyResult);
  if (mode == "run") return delivery.deliver(run_named(settings, settings.text("run").value_or("")));
  const v1::HistoryQuery query = history_query_of(settings);
  if (settings.is_on("forget")) {
    delivery.write(forget(settings, query));
    return 0;
  }
  std::string schedule;
  const v1::Past past =
      asks_server(settings) ? past_on_server(settings, query, schedule) : past_in_file(settings, query);
  delivery.write(delivery.wants_json() ? to_json(past)
                                       : history_text(past, settings.is_on("all"), seconds_now()) + schedule);
  return 0;
}

const CommandRegistration kHistoryCommand(
    {.name = "history",
     .purpose = "Past runs; for --hosts, when they got slow and what changed then",
     .flags = history_flags(),
     .run = run_history});

}  // namespace
}  // namespace muster
