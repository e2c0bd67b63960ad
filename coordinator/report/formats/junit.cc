#include "coordinator/report/formats/junit.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "common/text.h"
#include "coordinator/inputs/host_list.h"
#include "coordinator/report/finding_folds.h"
#include "coordinator/report/formats/check_grid.h"
#include "coordinator/report/formats/markup.h"
#include "coordinator/report/formats/record_facts.h"

namespace muster {
namespace {

// Past this, nodes with no finding share their cases: CI servers refuse files of hundreds of thousands.
constexpr int kMostNodesWithOwnCases = 256;

// The element that a case gets. One that passed has none.
constexpr std::string_view kFailure = "failure";
constexpr std::string_view kError = "error";
constexpr std::string_view kSkipped = "skipped";

struct TestCase {
  std::string name;
  std::string_view outcome;
  std::string type;
  std::string message;
  std::vector<std::string> lines;
};

struct TestSuite {
  std::string name;
  std::vector<TestCase> cases;
};

void describe_finding(const v1::Finding& finding, std::vector<std::string>& lines) {
  const FindingFold fold{{&finding}};
  // It is in the case of each of its nodes, so a long list would make the report grow with their square.
  constexpr int kMostNamed = 16;
  const std::string place(finding.nodes_size() > kMostNamed ? count_of(finding.nodes_size(), "node")
                                                            : trim(fold.place()));
  lines.push_back(fmt::format("{} {}{}{} [{}]", v1::Status_Name(finding.severity()), place, place.empty() ? "" : ": ",
                              finding.summary(), finding.id()));
  const auto add = [&](const std::string& label, const std::string& text) {
    if (!text.empty()) lines.push_back(label + text);
  };
  add("evidence: ", finding.evidence());
  add("part: ", fold.identity());
  add("fix: ", remedy_of(finding));
  add("waived: ", finding.waiver());
}

TestCase case_of_findings(const std::string& name, const std::vector<const v1::Finding*>& findings, bool fail_on_warn) {
  TestCase test{.name = name};
  for (const auto* finding : findings) {
    describe_finding(*finding, test.lines);
    const bool fails = finding->severity() == v1::FAIL || (finding->severity() == v1::WARN && fail_on_warn);
    if (test.outcome == kFailure || (!fails && (test.outcome == kError || finding->severity() != v1::ERROR))) continue;
    test.outcome = fails ? kFailure : kError;
    test.type = finding->id();
    test.message = finding->summary();
  }
  return test;
}

TestCase case_without_finding(const std::string& name, const GridCell& cell) {
  const auto gave_mark = [&](const v1::Result* result) { return mark_of(result->status()) == cell.mark; };
  const auto result = std::ranges::find_if(cell.results, gave_mark);
  const std::string note = result == cell.results.end() ? "" : (*result)->note();
  if (cell.mark == Mark::kPass) return {.name = name};
  if (cell.mark == Mark::kSkipped) return {.name = name, .outcome = kSkipped, .message = note};
  if (cell.mark == Mark::kError)
    return {.name = name, .outcome = kError, .type = "muster.not_measured", .message = note};
  return {
      .name = name, .outcome = kSkipped, .message = "it has a result that is not good, for a cause named elsewhere"};
}

void describe_measurements(const GridCell& cell, std::vector<std::string>& lines) {
  for (const auto* result : cell.results) {
    for (const auto& each : result->measurements()) {
      if (!is_rate(each)) continue;
      const std::string expected =
          each.has_expected() ? fmt::format(", expected {} ({})", rounded(each.expected()), each.reference()) : "";
      lines.emplace_back(trim(fmt::format("{} {}: {} {}{}", result->component(), each.name(), rounded(each.value()),
                                          each.unit(), expected)));
    }
  }
}

TestSuite suite_of_check(const v1::Record& record, const GridColumn& column) {
  const bool fail_on_warn = record.inputs().fail_on_warn();
  TestSuite suite{.name = column.check};
  if (!column.shared_findings.empty())
    suite.cases.push_back(case_of_findings("no single node", column.shared_findings, fail_on_warn));
  std::map<std::string_view, std::pair<TestCase, std::vector<std::string>>> alike;
  for (int row = 0; row < record.nodes_size(); ++row) {
    const GridCell& cell = column.cells[row];
    const std::string& node = record.nodes(row).name();
    if (cell.mark == Mark::kNone) continue;
    TestCase test =
        cell.findings.empty() ? case_without_finding(node, cell) : case_of_findings(node, cell.findings, fail_on_warn);
    if (cell.findings.empty() && record.nodes_size() > kMostNodesWithOwnCases) {
      alike.try_emplace(test.outcome, test, std::vector<std::string>()).first->second.second.push_back(node);
      continue;
    }
    describe_measurements(cell, test.lines);
    suite.cases.push_back(std::move(test));
  }
  for (auto& [outcome, group] : alike) {
    auto& test = suite.cases.emplace_back(std::move(group.first));
    test.name = outcome.empty() ? "nodes that passed" : outcome == kError ? "nodes not measured" : "nodes skipped";
    test.lines = {count_of(group.second.size(), "node") + ": " + fold_host_names(group.second)};
  }
  return suite;
}

TestSuite suite_of_run(const v1::Record& record) {
  const std::string verdict = v1::Verdict_Name(record.verdict());
  TestCase test{.name = "verdict", .type = verdict, .message = record.summary()};
  if (record.verdict() != v1::READY) test.outcome = record.verdict() == v1::NOT_READY ? kFailure : kError;
  test.lines = {verdict + " " + record.summary()};
  test.lines.insert(test.lines.end(), record.notes().begin(), record.notes().end());
  return {.name = "muster", .cases = {test}};
}

Markup draw_case(const std::string& suite, const TestCase& test) {
  Markup body;
  for (const auto& line : test.lines) body += markup_of(line, line_break());
  Markup content;
  if (test.outcome == kSkipped) content += tag_with(kSkipped, {{"message", test.message}});
  if (test.outcome == kFailure || test.outcome == kError) {
    content += tag_with(test.outcome, {{"type", test.type}, {"message", test.message}}, body);
  } else if (!body.empty()) {
    content += tag("system-out", body);
  }
  const Attributes names{{"classname", suite}, {"name", test.name.empty() ? "unnamed" : test.name}, {"time", "0"}};
  return markup_of("    ", tag_with("testcase", names, content), line_break());
}

}  // namespace

std::string junit_report(const v1::Record& record) {
  std::vector<TestSuite> suites{suite_of_run(record)};
  for (const auto& column : check_grid(record)) suites.push_back(suite_of_check(record, column));
  const double seconds = record.evidence().seconds();
  const std::string time = fmt::format("{:.3f}", std::isfinite(seconds) ? std::max(seconds, 0.0) : 0);
  const std::string& started = record.inputs().started();
  // Ant's schema has no zone.
  const std::string timestamp = moment_of(started) ? started.substr(0, sizeof "YYYY-MM-DDThh:mm:ss" - 1) : "";

  Markup body = line_break();
  std::map<std::string_view, size_t> totals;
  size_t tests = 0;
  for (const auto& suite : suites) {
    Markup cases = line_break();
    std::map<std::string_view, size_t> counts;
    for (const auto& test : suite.cases) {
      cases += draw_case(suite.name, test);
      ++counts[test.outcome];
      ++totals[test.outcome];
    }
    tests += suite.cases.size();
    const Attributes attributes{{"name", suite.name},
                                {"tests", std::to_string(suite.cases.size())},
                                {"failures", std::to_string(counts[kFailure])},
                                {"errors", std::to_string(counts[kError])},
                                {"skipped", std::to_string(counts[kSkipped])},
                                {"time", &suite == &suites.front() ? time : "0"},
                                {"timestamp", timestamp}};
    body += markup_of("  ", tag_with("testsuite", attributes, cases, "  "), line_break());
  }
  const Attributes attributes{{"name", "muster"},
                              {"tests", std::to_string(tests)},
                              {"failures", std::to_string(totals[kFailure])},
                              {"errors", std::to_string(totals[kError])},
                              {"time", time}};
  return "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n" + tag_with("testsuites", attributes, body).source() + "\n";
}

}  // namespace muster
