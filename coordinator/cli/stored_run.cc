#include "coordinator/cli/stored_run.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "common/errors.h"
#include "common/text.h"
#include "coordinator/cli/run_history.h"
#include "coordinator/history/history.h"
#include "coordinator/history/timestamps.h"
#include "coordinator/serve/api/client.h"

namespace muster {
namespace {

bool is_last(const std::string& which) { return lower(trim(which)) == "last"; }

bool is_id(const std::string& which) {
  constexpr size_t kShortestId = 6;  // so that 12d is an age
  return which.size() >= kShortestId &&
         std::ranges::all_of(which, [](unsigned char letter) { return std::isxdigit(letter) != 0; });
}

v1::RecordQuery query_for(const std::string& which, const std::string& node) {
  if (trim(which).empty()) throw InputError("name a run by its id, or as `last`; `muster history` lists runs");
  v1::RecordQuery query;
  const auto moment = node.empty() || is_id(which) ? std::nullopt : parse_moment(which, true);
  if (moment) query.set_until(timestamp_of(*moment));
  if (moment || is_last(which)) {
    query.set_node(printable(node));
  } else {
    query.set_run_id(printable(lower(trim(which))));
  }
  return query;
}

// A server of 0.3 or earlier knows neither `node` nor `until`, and sends its newest run.
bool answers(const v1::Record& record, const v1::RecordQuery& query) {
  return query.until().empty() || unix_seconds(record.inputs().started()) <= unix_seconds(query.until());
}

}  // namespace

bool asks_server(const Settings& settings) {
  if (settings.has_flag("server") && settings.has_flag("history"))
    settings.refuse("server", "it cannot go with --history");
  // Where the settings give both, as on the server's own machine, the server knows of reboots too.
  return settings.has("server") && !settings.outranks("history", "server");
}

v1::Record run_in_file(const Settings& settings, const std::string& which, const std::string& node) {
  const std::string file = history_file(settings);
  return History(file, History::Access::kRead).required_record(query_for(which, node), printable(file));
}

v1::Record run_on_server(const Settings& settings, const std::string& which, const std::string& node) {
  const v1::RecordQuery query = query_for(which, node);
  v1::Record record = ServerClient(settings).record(query, kServerSeconds);
  if (!answers(record, query)) {
    throw InputError(
        fmt::format("the server is too old to find the run of {}; name it by its id, which `muster "
                    "history` lists",
                    in_quotes(which)));
  }
  return record;
}

}  // namespace muster
