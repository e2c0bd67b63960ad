#include "coordinator/history/history.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <set>

#include "common/errors.h"
#include "common/text.h"
#include "coordinator/history/database.h"
#include "coordinator/history/kept_rates.h"
#include "coordinator/history/node_changes.h"
#include "coordinator/history/standing.h"
#include "coordinator/history/timestamps.h"
#include "coordinator/history/verdicts.h"
#include "muster/v1/serve.pb.h"

namespace muster {
namespace {

// SQLite's own limit is 1,000,000,000.
constexpr uint64_t kLargestRecordBytes = 900'000'000;
constexpr uint32_t kUsualRunsListed = 20;
constexpr const char* kRetentionKey = "retention";
constexpr const char* kSelectNode = "SELECT message FROM nodes WHERE node = ?";
constexpr const char* kSelectRates = "SELECT message FROM rates WHERE node = ?";

template <typename Message>
Message row_of(const Database& database, const char* sql, const std::string& key) {
  auto rows = database.query(sql, {key});
  return rows.next() ? rows.message<Message>(0) : Message();
}

v1::RunSummary summary_of_run(const v1::Record& record) {
  v1::RunSummary summary;
  summary.set_run_id(record.inputs().run_id());
  summary.set_started(record.inputs().started());
  summary.set_level(record.inputs().level());
  summary.set_verdict(record.verdict());
  summary.set_summary(record.summary());
  summary.set_nodes(record.nodes_size());
  return summary;
}

void keep_node(const Database& database, const NodeRun& own, int64_t run, int64_t oldest) {
  const std::string& name = own.node.name();
  auto kept = row_of<v1::KeptNode>(database, kSelectNode, name);
  v1::NodeEvent event;
  note_changes(own, kept, event);
  keep_verdicts(own, kept, event);
  const bool eventful = event.ByteSizeLong() > 0;
  event.set_node(name);
  event.set_run_id(own.run.inputs().run_id());
  event.set_started(own.run.inputs().started());
  event.set_verdict(own.node.verdict());
  event.set_earlier_run_id(kept.run_id());
  if (own.node.fingerprint().has_os()) kept.set_run_id(event.run_id());
  const auto is_this_runs = [&](const v1::KeptVerdict& each) {
    return each.verdict().run_id() == event.run_id() && was_measured(each.verdict().status());
  };
  if (std::ranges::any_of(kept.verdicts(), is_this_runs)) kept.set_checked(timestamp_of(own.ended));
  database.execute("INSERT INTO attendance VALUES (?, ?, ?)", {name, run, eventful ? &event : nullptr});
  database.execute("REPLACE INTO nodes VALUES (?, ?)", {name, &kept});

  auto rates = row_of<v1::KeptRates>(database, kSelectRates, name);
  keep_rates(own, oldest, rates);
  database.execute("REPLACE INTO rates VALUES (?, ?)", {name, &rates});
}

void add_past_of_node(const Database& database, const std::string& node, const v1::HistoryQuery& query, int64_t since,
                      v1::Past& past) {
  const auto is_asked = [&](const std::string& check) {
    return query.checks().empty() || std::ranges::count(query.checks(), check) > 0;
  };
  auto events = database.query(
      "SELECT event FROM attendance JOIN runs USING (run) WHERE node = ? AND event NOT NULL AND started >= ? "
      "ORDER BY run",
      {node, since});
  while (events.next()) *past.add_events() = events.message<v1::NodeEvent>(0);
  const auto kept = row_of<v1::KeptRates>(database, kSelectRates, node);
  for (const auto& rate : kept.rates()) {
    if (is_asked(rate.rate().baseline().check())) *past.add_rates() = history_of(rate);
  }
}

}  // namespace

History::History(const std::filesystem::path& file, Access access)
    : database_(std::make_unique<Database>(file, access == Access::kWrite)) {}

void History::set_retention(const Retention& retention) {
  const std::string limits = fmt::format("{} {}", retention.keep_s, retention.record_bytes);
  if (recall(kRetentionKey) != limits) remember(kRetentionKey, limits);
}

Retention History::retention() const {
  const Retention usual;
  const auto limits = split(recall(kRetentionKey));
  if (limits.size() != 2) return usual;
  return {.keep_s = parse_number<double>(limits[0]).value_or(usual.keep_s),
          .record_bytes = parse_number<uint64_t>(limits[1]).value_or(usual.record_bytes)};
}

History::~History() = default;

void History::add(const v1::Record& record) {
  const RunView view(record);
  const auto nodes = split_by_node(record, view);
  const v1::RunSummary summary = summary_of_run(record);
  const int64_t started = unix_seconds(summary.started());
  const Retention limits = retention();

  Transaction transaction(*database_, Transaction::Kind::kWrite);
  // A run from a clock that is far ahead must not take the rest with it.
  const int64_t last_started = database_->number("SELECT started FROM runs ORDER BY run DESC LIMIT 1");
  const int64_t oldest = std::min({started, last_started, seconds_now()}) - static_cast<int64_t>(limits.keep_s);
  if (database_->number("SELECT 1 FROM runs WHERE run_id = ?", {summary.run_id()}) != 0) return;
  // The old goes first, so that a full file has room for the new.
  database_->execute("DELETE FROM runs WHERE started < ?", {oldest});
  const uint64_t bytes = record.ByteSizeLong();
  const bool fits = bytes <= std::min(limits.record_bytes, kLargestRecordBytes);
  database_->execute(
      "DELETE FROM records WHERE run IN (SELECT run FROM (SELECT run, sum(bytes) OVER (ORDER BY run DESC) AS newer "
      "FROM records) WHERE newer > ?)",
      {static_cast<int64_t>(limits.record_bytes - (fits ? bytes : 0))});
  database_->execute("INSERT INTO runs (run_id, started, message) VALUES (?, ?, ?)",
                     {summary.run_id(), started, &summary});
  const int64_t run = database_->number("SELECT last_insert_rowid()");
  if (fits) database_->execute("INSERT INTO records VALUES (?, ?, ?)", {run, static_cast<int64_t>(bytes), &record});
  for (const auto& own : nodes) keep_node(*database_, own, run, oldest);
  transaction.commit();
}

void History::give_baselines(v1::Record& record) const {
  const Transaction transaction(*database_, Transaction::Kind::kRead);
  auto& inputs = *record.mutable_inputs();
  const std::set<std::string> checks(inputs.checks().begin(), inputs.checks().end());
  inputs.clear_baselines();
  for (const auto& node : record.nodes()) {
    if (node.has_absence()) continue;
    const auto kept = row_of<v1::KeptRates>(*database_, kSelectRates, node.name());
    for (const auto& rate : kept.rates()) {
      if (rate.thorough() == (inputs.level() >= v1::STANDARD) && checks.contains(rate.rate().baseline().check()))
        *inputs.add_baselines() = history_of(rate).baseline();
    }
  }
}

std::set<std::string> History::changed_nodes(const v1::Record& record) const {
  const Transaction transaction(*database_, Transaction::Kind::kRead);
  const RunView view(record);
  std::set<std::string> changed;
  for (const auto& own : split_by_node(record, view)) {
    auto kept = row_of<v1::KeptNode>(*database_, kSelectNode, own.node.name());
    v1::NodeEvent event;
    note_changes(own, kept, event);
    if (event.rebooted() || !event.changes().empty()) changed.emplace(own.node.name());
  }
  return changed;
}

std::optional<v1::Record> History::record(const std::string& run_id) const {
  const Transaction transaction(*database_, Transaction::Kind::kRead);
  auto runs = database_->query(
      "SELECT run FROM runs JOIN records USING (run) WHERE substr(run_id, 1, length(?1)) = ?1 "
      "ORDER BY run_id = ?1 DESC, run DESC LIMIT 2",
      {run_id});
  if (!runs.next()) return std::nullopt;
  auto found = database_->query("SELECT message FROM records WHERE run = ?", {runs.number(0)});
  found.next();
  auto record = found.message<v1::Record>(0);
  if (!run_id.empty() && record.inputs().run_id() != run_id && runs.next())
    throw InputError(fmt::format("several runs start with {}", in_quotes(run_id)));
  return record;
}

v1::Record History::required_record(const v1::RecordQuery& query, const std::string& place) const {
  std::string id = query.run_id();
  if (id.empty() && !query.node().empty()) {
    const int64_t until = query.until().empty() ? std::numeric_limits<int64_t>::max() : unix_seconds(query.until());
    auto rows = database_->query(
        "SELECT run_id FROM attendance JOIN runs USING (run) WHERE node = ? AND started <= ? ORDER BY run DESC LIMIT 1",
        {query.node(), until});
    if (!rows.next()) {
      throw InputError(fmt::format("{} has no run of {}{}", place, in_quotes(query.node()),
                                   query.until().empty() ? "" : " by " + timestamp_of(until)));
    }
    id = rows.bytes(0);
  }
  if (auto found = record(id)) return std::move(*found);
  throw InputError(fmt::format("{} has no record of {}, or keeps it no longer; `muster history` lists runs", place,
                               id.empty() ? "any run" : "the run " + in_quotes(id)));
}

v1::Standings History::standings(const v1::StandingQuery& query, const std::string& now) const {
  const Transaction transaction(*database_, Transaction::Kind::kRead);
  const int64_t time = now.empty() ? seconds_now() : unix_seconds(now);
  v1::Standings all;
  for (const auto& asked : query.nodes())
    *all.add_nodes() = standing_of(row_of<v1::KeptNode>(*database_, kSelectNode, asked.name()), asked, query, time);
  if (!query.nodes().empty()) return all;
  for (auto rows = database_->query("SELECT node, message FROM nodes ORDER BY node"); rows.next();) {
    v1::StandingQuery::Node asked;
    asked.set_name(std::string(rows.bytes(0)));
    *all.add_nodes() = standing_of(rows.message<v1::KeptNode>(1), asked, query, time);
  }
  return all;
}

v1::Past History::past(const v1::HistoryQuery& query) const {
  const Transaction transaction(*database_, Transaction::Kind::kRead);
  const int64_t since = query.since().empty() ? 0 : unix_seconds(query.since());
  const int64_t most = query.most_runs() == 0 ? kUsualRunsListed : query.most_runs();
  v1::Past past;
  std::set<int64_t, std::greater<>> runs;
  const auto add_runs = [&](Rows rows) {
    while (rows.next()) runs.insert(rows.number(0));
  };
  if (query.nodes().empty())
    add_runs(database_->query("SELECT run FROM runs WHERE started >= ? ORDER BY run DESC LIMIT ?", {since, most}));
  for (const auto& node : query.nodes()) {
    add_runs(database_->query(
        "SELECT run FROM attendance JOIN runs USING (run) WHERE node = ? AND started >= ? ORDER BY run DESC LIMIT ?",
        {node, since, most}));
    add_past_of_node(*database_, node, query, since, past);
  }
  for (auto run = runs.begin(); run != runs.end() && past.runs_size() < most; ++run) {
    auto rows = database_->query("SELECT message FROM runs WHERE run = ?", {*run});
    if (rows.next()) *past.add_runs() = rows.message<v1::RunSummary>(0);
  }
  return past;
}

size_t History::forget_references(const v1::HistoryQuery& query) {
  Transaction transaction(*database_, Transaction::Kind::kWrite);
  size_t forgotten = 0;
  for (const auto& node : query.nodes()) {
    auto kept = row_of<v1::KeptRates>(*database_, kSelectRates, node);
    for (auto& each : *kept.mutable_rates()) {
      auto& rate = *each.mutable_rate();
      if (!query.checks().empty() && std::ranges::count(query.checks(), rate.baseline().check()) == 0) continue;
      forgotten += rate.baseline().has_value() ? 1 : 0;
      each.clear_passed();
      rate.mutable_baseline()->clear_value();
      rate.clear_slow_since();
      rate.clear_slow_since_run_id();
    }
    database_->execute("UPDATE rates SET message = ? WHERE node = ?", {&kept, node});
  }
  transaction.commit();
  return forgotten;
}

void History::remember(const std::string& key, const std::string& value) {
  if (value.empty()) return database_->execute("DELETE FROM memory WHERE key = ?", {key});
  database_->execute("REPLACE INTO memory VALUES (?, ?)", {key, value});
}

std::string History::recall(const std::string& key) const {
  auto rows = database_->query("SELECT value FROM memory WHERE key = ?", {key});
  return rows.next() ? std::string(rows.bytes(0)) : "";
}

}  // namespace muster
