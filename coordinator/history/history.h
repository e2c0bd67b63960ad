#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "muster/v1/history.pb.h"

namespace muster {

namespace v1 {
class RecordQuery;
}

class Database;

struct Retention {
  // Of runs and their rates. A part's reference and its last verdicts outlive them.
  double keep_s = 90 * 86400;
  // Of whole records, which are large: the newest that fit.
  uint64_t record_bytes = uint64_t{2} << 30;
};

// The runs of the past, in one SQLite file. Several processes, and one History for each thread, may use it at once.
// Every method throws InputError, and a failed one changes nothing.
class History {
 public:
  enum class Access { kRead, kWrite };

  // kWrite makes the file if there is none.
  History(const std::filesystem::path& file, Access access);
  History(const History&) = delete;
  History& operator=(const History&) = delete;
  ~History();

  // It stays with the file, and holds for all who add to it.
  void set_retention(const Retention& retention);

  // Stores a judged run, which is on the disk when this returns. A run that is there already is left as it is.
  void add(const v1::Record& record);

  // Fills the inputs' baselines, for a record that has its fingerprints and has not yet run its checks.
  void give_baselines(v1::Record& record) const;

  // The nodes whose verdicts add() would expire, for a reboot or a changed fingerprint.
  std::set<std::string> changed_nodes(const v1::Record& record) const;

  // An id may be cut short while it stays unique. Empty: the newest run.
  std::optional<v1::Record> record(const std::string& run_id) const;

  // Throws when there is none, and calls the file `place`.
  v1::Record required_record(const v1::RecordQuery& query, const std::string& place) const;

  // One for each node of the query, in its order. `now` is RFC 3339; empty means the clock's.
  v1::Standings standings(const v1::StandingQuery& query, const std::string& now = "") const;

  v1::Past past(const v1::HistoryQuery& query) const;

  // Lets the rates of the query's nodes and checks find new references. Returns how many had one.
  size_t forget_references(const v1::HistoryQuery& query);

  // Small durable facts that belong with the runs, such as whose turn it is. An empty value removes the key.
  void remember(const std::string& key, const std::string& value);
  std::string recall(const std::string& key) const;

 private:
  Retention retention() const;

  std::unique_ptr<Database> database_;
};

}  // namespace muster
