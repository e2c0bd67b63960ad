#include "coordinator/cli/delivery.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "common/errors.h"
#include "common/files.h"
#include "common/numbers.h"
#include "common/text.h"
#include "coordinator/cli/progress.h"
#include "coordinator/judge/judge.h"
#include "coordinator/report/formats/junit.h"
#include "coordinator/report/formats/prometheus.h"
#include "coordinator/report/html/html_report.h"
#include "coordinator/report/text_report.h"
#include "coordinator/store/record_file.h"

namespace muster {
namespace {

void print_result(const std::string& content) {
  const bool printed =
      std::fwrite(content.data(), 1, content.size(), stdout) == content.size() && std::fflush(stdout) == 0;
  // A reader that stops early, as `head` does, has what it wanted.
  if (!printed && errno != EPIPE)
    throw InputError(fmt::format("cannot write to standard output: {}", std::strerror(errno)));
}

std::string format_of(const Settings& settings, Delivery::Of subject) {
  const std::vector<std::string> of_runs{"text", "json", "html", "junit", "prometheus"};
  if (subject == Delivery::Of::kJudgedRun) return settings.choice("format", of_runs);
  const std::string asked = lower(trim(settings.text("format").value_or("")));
  if (std::find(of_runs.begin() + 2, of_runs.end(), asked) != of_runs.end()) {
    settings.refuse("format", fmt::format("this command gives text or json; {} is for a judged run, as from `muster "
                                          "check` or `muster judge`",
                                          asked));
  }
  return settings.choice("format", {"text", "json"});
}

}  // namespace

Flags output_flags() {
  return {{"format", "text|json", "The form of the result (default text)"},
          {"output", "FILE", "Write the result here, not to standard output"}};
}

Flags report_flags() {
  Flags flags = output_flags();
  flags.front().value = "text|json|html|junit|prometheus";
  return flags;
}

Delivery::Delivery(const Settings& settings, Of subject)
    : format_(format_of(settings, subject)), output_(settings.text("output")), record_(settings.text("record")) {
  if (output_ == "-") output_.reset();
  if (output_ && output_ == record_ && !wants_json())
    settings.refuse("output", "it would overwrite the record with the report");
  for (const auto& path : {output_, record_}) {
    if (path) require_writable(*path);
  }
}

void Delivery::write(const std::string& content) const {
  if (!output_) return print_result(content);
  try {
    replace_file(*output_, content);
  } catch (const InputError&) {
    print_result(content);
    throw;
  }
}

std::string Delivery::draw(const v1::Record& record) const {
  if (format_ == "html") return html_report(record);
  if (format_ == "junit") return junit_report(record);
  if (format_ == "prometheus") return prometheus_report(record);
  const size_t width = output_ ? 0 : terminal_width(STDOUT_FILENO);
  const char* no_colour = std::getenv("NO_COLOR");
  const TextStyle style{.colour = width > 0 && (no_colour == nullptr || *no_colour == '\0'), .width = width};
  return text_report(record, style);
}

int Delivery::deliver(const v1::Record& record) const {
  const std::string json = wants_json() || record_ ? to_json(record) : "";
  if (json.size() > kRecordLimitMib << 20U)
    std::fprintf(stderr, "muster: the record is over %zu MiB, so `muster judge` will not read it\n", kRecordLimitMib);
  const std::string report = wants_json() ? json : draw(record);
  try {
    if (record_) replace_file(*record_, json);
  } catch (const InputError&) {
    write(report);
    throw;
  }
  write(report);
  return exit_code_for(record.verdict());
}

void Delivery::save_progress(const v1::Record& unjudged) {
  if (!record_ || unjudged.evidence().seconds() < next_save_s_) return;
  const auto start = Clock::now();
  v1::Record record = unjudged;
  judge(record);
  try {
    replace_file(*record_, to_json(record));
  } catch (const InputError& error) {
    std::fprintf(stderr, "muster: %s\n", error.what());  // a full disk must not end a night's soak
  }
  next_save_s_ = record.evidence().seconds() + std::max(2.0, 20 * seconds_since(start));
}

}  // namespace muster
