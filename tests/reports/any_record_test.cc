// Every format, on records that no run would make.
#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <random>

#include "coordinator/report/formats/junit.h"
#include "coordinator/report/formats/prometheus.h"
#include "coordinator/report/html/html_report.h"
#include "tests/sim/model/simulation.h"

namespace muster {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

struct Rewrite {
  std::function<std::string(const std::string&)> text = std::identity();
  std::function<double(double)> number = std::identity();
};

void rewrite_field(Message& message, const FieldDescriptor* field, const Rewrite& rewrite);

void rewrite_all(Message& message, const Rewrite& rewrite) {
  const auto& type = *message.GetDescriptor();
  if (type.name() == "Any") return;
  for (int index = 0; index < type.field_count(); ++index) rewrite_field(message, type.field(index), rewrite);
}

void rewrite_field(Message& message, const FieldDescriptor* field, const Rewrite& rewrite) {
  const auto& access = *message.GetReflection();
  const bool is_text = field->type() == FieldDescriptor::TYPE_STRING;
  const bool is_number = field->type() == FieldDescriptor::TYPE_DOUBLE;
  const bool is_message = field->type() == FieldDescriptor::TYPE_MESSAGE;
  if (!field->is_repeated()) {
    if (is_text) access.SetString(&message, field, rewrite.text(access.GetString(message, field)));
    if (is_number) access.SetDouble(&message, field, rewrite.number(access.GetDouble(message, field)));
    if (is_message && access.HasField(message, field)) rewrite_all(*access.MutableMessage(&message, field), rewrite);
    return;
  }
  for (int at = 0; at < access.FieldSize(message, field); ++at) {
    if (is_text)
      access.SetRepeatedString(&message, field, at, rewrite.text(access.GetRepeatedString(message, field, at)));
    if (is_number)
      access.SetRepeatedDouble(&message, field, at, rewrite.number(access.GetRepeatedDouble(message, field, at)));
    if (is_message) rewrite_all(*access.MutableRepeatedMessage(&message, field, at), rewrite);
  }
}

// It has something for every section of the page.
v1::Record full_record() {
  World world({.nodes = 4, .gpus = 1});
  world.slow_port(2, 0.5);
  world.nodes[1].mutable_fingerprint()->mutable_os()->set_kernel("5.4.0");
  v1::Record record = simulate(world, {"net", "mpi", "env.consistency", "gpu.gemm"}).record;
  auto& baseline = *record.mutable_inputs()->add_baselines();
  baseline.set_node("n2");
  baseline.set_value(3);
  for (const float value : {3.0F, NAN, 2.0F}) baseline.add_trend(value);
  record.mutable_inputs()->add_untested()->set_node("n9");
  record.add_notes("a note");
  auto& result = *record.add_results();
  auto& soaked = *result.add_measurements();
  for (const double value : {2.0, 1.0, 1.5}) soaked.add_series(value);
  result.mutable_table()->add_columns("corrected launch line");
  result.mutable_table()->add_rows()->add_cells("python train.py");
  result.mutable_table()->add_rows();
  return record;
}

bool has_stray_byte(const std::string& text) {
  return std::ranges::any_of(text, [](unsigned char byte) { return (byte < ' ' && byte != '\n') || byte == 0xFF; });
}

TEST(AnyRecord, NoTextBecomesMarkupOrALine) {
  const v1::Record plain = full_record();
  // With the marker after some texts only, the ids and units that lead into each section stay whole in some trials.
  for (size_t trial = 0; trial < 16; ++trial) {
    v1::Record record = plain;
    rewrite_all(record, {.text = [&](const std::string& text) {
                  const bool marks = trial == 0 || std::hash<std::string>()(text + std::to_string(trial)) % 2 == 0;
                  return marks ? text + "\"<mark>\n\x01\xFF\\" : text;
                }});
    for (const auto& text : {html_report(record), junit_report(record)}) {
      ASSERT_THAT(text, testing::AllOf(HasSubstr("&quot;&lt;mark&gt;"), Not(HasSubstr("<mark"))));
      ASSERT_FALSE(has_stray_byte(text));
    }
    const std::string metrics = prometheus_report(record);
    ASSERT_THAT(metrics, Not(ContainsRegex("[^\\]\"<mark>|<mark>\n")));
    ASSERT_FALSE(has_stray_byte(metrics));
  }
}

TEST(AnyRecord, NoNumberReachesAPictureOrAMetricUnlessItIsFinite) {
  const std::array<double, 7> odd{NAN, INFINITY, -INFINITY, 0, -1, 1e308, 1e-308};
  const v1::Record plain = full_record();
  std::mt19937 random(1);
  for (int trial = 0; trial < 30; ++trial) {
    v1::Record record = plain;
    rewrite_all(record,
                {.number = [&](double number) { return random() % 3 == 0 ? odd.at(random() % odd.size()) : number; }});
    const std::string page = html_report(record);
    ASSERT_LT(page.size(), 200'000U);
    ASSERT_THAT(page, Not(ContainsRegex(" (d|c?[xy][12]?|width|height)=\"[^\"]*(nan|inf)")));
    ASSERT_THAT(prometheus_report(record), Not(ContainsRegex("(nan|inf)\n")));
    ASSERT_THAT(junit_report(record), Not(ContainsRegex("time=\"(-|nan|inf)")));
  }
}

TEST(AnyRecord, AnEmptyOneIsNeverReady) {
  EXPECT_THAT(html_report({}), HasSubstr("<h1>Inconclusive</h1>"));
  EXPECT_THAT(junit_report({}), HasSubstr("<error"));
  EXPECT_EQ(prometheus_report({}), "");
}

TEST(AnyRecord, ThousandsOfDifferentFindingsLeaveThePageSmall) {
  v1::Record record;
  for (int index = 0; index < 4096; ++index) {
    auto& node = *record.add_nodes();
    node.set_name("n" + std::to_string(index));
    node.set_verdict(v1::NOT_READY);
    auto& finding = *record.add_findings();
    finding.set_id("gpu.slow_compute");
    finding.set_check("check" + std::to_string(index % 40));
    finding.set_severity(index % 7 == 0 ? v1::WARN : v1::FAIL);
    finding.set_summary("slow by " + std::to_string(index));
    finding.add_nodes(node.name());
    finding.add_nodes("n" + std::to_string(index * 37 % 4001));
  }
  const std::string page = html_report(record);
  EXPECT_LT(page.size(), 700'000U);
  EXPECT_THAT(page, testing::AllOf(HasSubstr("Further findings"), HasSubstr("the worst of each")));
}

}  // namespace
}  // namespace muster
