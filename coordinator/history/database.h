// The history's SQLite file: its schema, and statements whose values are bound and never spliced in.
#pragma once

#include <google/protobuf/message_lite.h>

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

struct sqlite3;
struct sqlite3_stmt;

namespace muster {

class Database;

// A message is stored as its bytes.
using SqlValue = std::variant<int64_t, std::string, const google::protobuf::MessageLite*>;

class Rows {
 public:
  Rows(const Database& database, sqlite3_stmt* statement);

  bool next();
  int64_t number(int column) const;
  std::string_view bytes(int column) const;

  template <typename Message>
  Message message(int column) const {
    Message parsed;
    parse(column, parsed);
    return parsed;
  }

 private:
  void parse(int column, google::protobuf::MessageLite& message) const;

  const Database& database_;
  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_;
};

// Every failure is an InputError that names the file.
class Database {
 public:
  Database(const std::filesystem::path& file, bool writable);

  Rows query(const char* sql, const std::vector<SqlValue>& values = {}) const;
  // The first column of the first row; 0 with no row.
  int64_t number(const char* sql, const std::vector<SqlValue>& values = {}) const;
  void execute(const char* sql, const std::vector<SqlValue>& values = {}) const { number(sql, values); }

  [[noreturn]] void fail(std::string_view cause) const;
  void check(int code) const;

 private:
  bool has_schema() const;
  void make_schema() const;

  std::string name_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
};

// One state of the file for several statements. It is rolled back unless it is committed.
class Transaction {
 public:
  enum class Kind { kRead, kWrite };

  Transaction(const Database& database, Kind kind);
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction();

  void commit();

 private:
  const Database& database_;
  bool open_ = true;
};

}  // namespace muster
