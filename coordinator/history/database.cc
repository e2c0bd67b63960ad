#include "coordinator/history/database.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <cstring>

#include "common/errors.h"
#include "common/text.h"

namespace muster {
namespace {

constexpr int64_t kApplicationId = 0x4D535452;  // MSTR
constexpr int64_t kSchemaVersion = 1;
// Longer than the largest run takes to store.
constexpr int kBusyMilliseconds = 20000;

// The columns named `message` hold those of history.proto and history_file.proto.
constexpr const char* kSchema = R"sql(
CREATE TABLE runs (run INTEGER PRIMARY KEY AUTOINCREMENT, run_id TEXT NOT NULL UNIQUE, started INTEGER NOT NULL,
                   message BLOB NOT NULL);
CREATE INDEX runs_by_time ON runs (started);
CREATE TABLE records (run INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE, bytes INTEGER NOT NULL,
                      message BLOB NOT NULL);
CREATE TABLE attendance (node TEXT NOT NULL, run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
                         event BLOB, PRIMARY KEY (node, run)) WITHOUT ROWID;
CREATE INDEX attendance_by_run ON attendance (run);
CREATE TABLE nodes (node TEXT PRIMARY KEY, message BLOB NOT NULL);
CREATE TABLE rates (node TEXT PRIMARY KEY, message BLOB NOT NULL);
CREATE TABLE memory (key TEXT PRIMARY KEY, value TEXT NOT NULL);
)sql";

int bind_value(sqlite3_stmt* statement, int place, const SqlValue& value) {
  if (const auto* number = std::get_if<int64_t>(&value)) return sqlite3_bind_int64(statement, place, *number);
  if (const auto* text = std::get_if<std::string>(&value))
    return sqlite3_bind_text64(statement, place, text->data(), text->size(), SQLITE_TRANSIENT, SQLITE_UTF8);
  const auto* message = std::get<const google::protobuf::MessageLite*>(value);
  if (message == nullptr) return sqlite3_bind_null(statement, place);
  const std::string bytes = message->SerializeAsString();
  return sqlite3_bind_blob64(statement, place, bytes.data(), bytes.size(), SQLITE_TRANSIENT);
}

}  // namespace

Rows::Rows(const Database& database, sqlite3_stmt* statement)
    : database_(database), statement_(statement, sqlite3_finalize) {}

bool Rows::next() {
  const int code = sqlite3_step(statement_.get());
  if (code != SQLITE_ROW && code != SQLITE_DONE) database_.check(code);
  return code == SQLITE_ROW;
}

int64_t Rows::number(int column) const { return sqlite3_column_int64(statement_.get(), column); }

std::string_view Rows::bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_.get(), column));
  return {data == nullptr ? "" : data, static_cast<size_t>(sqlite3_column_bytes(statement_.get(), column))};
}

void Rows::parse(int column, google::protobuf::MessageLite& message) const {
  const auto stored = bytes(column);
  if (!message.ParseFromArray(stored.data(), static_cast<int>(stored.size()))) database_.fail("a row is damaged");
}

Database::Database(const std::filesystem::path& file, bool writable)
    : name_(printable(file.string())), connection_(nullptr, sqlite3_close) {
  if (file.empty()) throw InputError("the history file has no name");
  sqlite3* opened = nullptr;
  // An absolute path is neither ":memory:" nor a URI.
  const int code =
      sqlite3_open_v2(std::filesystem::absolute(file).c_str(), &opened,
                      writable ? SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE : SQLITE_OPEN_READONLY, nullptr);
  connection_.reset(opened);
  check(code);
  if (writable && sqlite3_db_readonly(opened, "main") == 1) fail("it may be read, and not written");
  sqlite3_busy_timeout(opened, kBusyMilliseconds);
  // With the log's files left in place, it opens on a full disk, and for users who may only read.
  int keep_log_files = 1;
  sqlite3_file_control(opened, "main", SQLITE_FCNTL_PERSIST_WAL, &keep_log_files);
  const bool made = has_schema();
  if (!made && !writable) fail("it holds no run yet");
  if (!writable) return;
  execute("PRAGMA synchronous = FULL");
  execute("PRAGMA foreign_keys = ON");
  execute("PRAGMA journal_size_limit = 16777216");
  if (!made) make_schema();
  // Readers, such as a gate, then never wait for a writer. The change needs the file to itself and does not wait
  // for that, so it may be left to the next to open it.
  sqlite3_exec(opened, "PRAGMA journal_mode = WAL", nullptr, nullptr, nullptr);
}

bool Database::has_schema() const {
  auto row = query("SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version");
  row.next();
  if (row.number(0) == 0 && row.number(2) == 0) return false;
  if (row.number(0) != kApplicationId) fail("it is another program's database");
  if (row.number(1) > kSchemaVersion)
    fail(fmt::format("it has schema {}, and this release reads up to {}: upgrade Muster", row.number(1),
                     kSchemaVersion));
  return true;
}

void Database::make_schema() const {
  Transaction transaction(*this, Transaction::Kind::kWrite);
  if (has_schema()) return;
  const std::string script =
      fmt::format("{}PRAGMA application_id = {}; PRAGMA user_version = {};", kSchema, kApplicationId, kSchemaVersion);
  check(sqlite3_exec(connection_.get(), script.c_str(), nullptr, nullptr, nullptr));
  transaction.commit();
}

Rows Database::query(const char* sql, const std::vector<SqlValue>& values) const {
  sqlite3_stmt* statement = nullptr;
  check(sqlite3_prepare_v2(connection_.get(), sql, -1, &statement, nullptr));
  Rows rows(*this, statement);
  int place = 0;
  for (const auto& value : values) check(bind_value(statement, ++place, value));
  return rows;
}

int64_t Database::number(const char* sql, const std::vector<SqlValue>& values) const {
  auto rows = query(sql, values);
  if (!rows.next()) return 0;
  const int64_t first = rows.number(0);
  while (rows.next()) {
    // A statement that writes is done, and tells of a full disk, only at its end.
  }
  return first;
}

void Database::fail(std::string_view cause) const {
  throw InputError(fmt::format("cannot use the history {}: {}", name_, cause));
}

void Database::check(int code) const {
  if (code == SQLITE_OK) return;
  if (code == SQLITE_NOTADB) fail("it is not a history file");
  const int system_error = sqlite3_system_errno(connection_.get());
  const bool from_system = (code == SQLITE_CANTOPEN || code == SQLITE_IOERR) && system_error != 0;
  fail(printable(from_system ? std::strerror(system_error) : sqlite3_errmsg(connection_.get())));
}

Transaction::Transaction(const Database& database, Kind kind) : database_(database) {
  database.execute(kind == Kind::kWrite ? "BEGIN IMMEDIATE" : "BEGIN");
}

Transaction::~Transaction() {
  if (!open_) return;
  try {
    database_.execute("ROLLBACK");
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): after a full disk, SQLite has done so itself
  }
}

void Transaction::commit() {
  database_.execute("COMMIT");
  open_ = false;
}

}  // namespace muster
