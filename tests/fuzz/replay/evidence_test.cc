// A node that answers nonsense, or a record that was edited, must not bring down whoever judges it.
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <google/protobuf/any.pb.h>
#include <google/protobuf/text_format.h>

#include <memory>
#include <random>

#include "coordinator/judge/judge.h"
#include "coordinator/report/text_report.h"
#include "tests/fuzz/replay/rounds.h"
#include "tests/sim/model/faults.h"
#include "tests/sim/model/simulation.h"

namespace muster {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

// Changes one field, somewhere inside a message.
class Spoiler {
 public:
  explicit Spoiler(uint64_t seed) : random_(seed) {}

  // Returns the path to the field.
  std::string spoil(Message& message) {
    const auto& type = *message.GetDescriptor();
    if (type.field_count() == 0) return "";
    if (&type == google::protobuf::Any::descriptor()) return spoil_packed(static_cast<google::protobuf::Any&>(message));
    const auto& access = *message.GetReflection();
    std::vector<const FieldDescriptor*> present;
    access.ListFields(message, &present);
    const auto* field =
        present.empty() || pick(4) == 0 ? type.field(pick(type.field_count())) : present[pick(present.size())];
    const std::string path = fmt::format(".{}", field->name());
    const int count = field->is_repeated() ? access.FieldSize(message, field) : 0;
    if (pick(5) == 0) {
      count > 0 ? access.RemoveLast(&message, field) : access.ClearField(&message, field);
      return path + " is cut";
    }
    if (field->cpp_type() != FieldDescriptor::CPPTYPE_MESSAGE) return path + " = " + set_odd_value(message, field);
    if (!field->is_repeated()) return path + spoil(*access.MutableMessage(&message, field));
    const bool adds = count == 0 || pick(5) == 0;
    return path + spoil(adds ? *access.AddMessage(&message, field)
                             : *access.MutableRepeatedMessage(&message, field, pick(count)));
  }

  int pick(size_t count) { return static_cast<int>(random_() % count); }

 private:
  std::string spoil_packed(google::protobuf::Any& packed) {
    const std::string url(packed.type_url());
    const auto* type =
        google::protobuf::DescriptorPool::generated_pool()->FindMessageTypeByName(url.substr(url.rfind('/') + 1));
    if (type == nullptr) return "";
    const std::unique_ptr<Message> content(
        google::protobuf::MessageFactory::generated_factory()->GetPrototype(type)->New());
    if (!content->ParseFromString(packed.value())) return "";
    const std::string path = spoil(*content);
    packed.set_value(content->SerializeAsString());
    return fmt::format("({}){}", type->name(), path);
  }

  // Through the text format, which knows every kind of field.
  std::string set_odd_value(Message& message, const FieldDescriptor* field) {
    const std::vector<std::string> texts{"''", "'x'", "'n1'", "'9/.:['"};
    const std::vector<std::string> reals{"0", "-1", "1e-30", "1e30", "nan", "inf"};
    const std::vector<std::string> counts{"0", "1", "2", "99", "2147483647"};
    const auto kind = field->cpp_type();
    const bool is_real = kind == FieldDescriptor::CPPTYPE_DOUBLE || kind == FieldDescriptor::CPPTYPE_FLOAT;
    const auto& values = kind == FieldDescriptor::CPPTYPE_STRING ? texts : is_real ? reals : counts;
    const std::string& value = values[pick(kind == FieldDescriptor::CPPTYPE_BOOL ? 2 : values.size())];
    EXPECT_TRUE(google::protobuf::TextFormat::ParseFieldValueFromString(value, field, &message));
    return value;
  }

  std::mt19937_64 random_;
};

TEST(Fuzz, SpoiledEvidenceIsStillJudged) {
  std::vector<v1::Record> records;
  for (const char* fault : {"gpu", "link"}) {
    World world({.nodes = 4, .gpus = 2, .infiniband = true});
    seed_fault(world, fault);
    records.push_back(simulate(world, {}).record);
  }
  Spoiler spoiler(fuzz_seed());
  for (uint64_t round = 0; round < fuzz_rounds(40); ++round) {
    v1::Record record = records[round % records.size()];
    std::string changes;
    for (auto& trial : *record.mutable_evidence()->mutable_trials()) {
      if (spoiler.pick(4) == 0) changes += spoiler.spoil(*trial.mutable_outcome()->mutable_result()) + "\n";
    }
    for (auto& node : *record.mutable_nodes()) changes += spoiler.spoil(*node.mutable_fingerprint()) + "\n";
    try {
      judge(record);
      EXPECT_THAT(text_report(record, {}), testing::StartsWith(std::string(v1::Verdict_Name(record.verdict()))));
    } catch (const std::exception& error) {
      ADD_FAILURE() << error.what() << " in round " << round << ", after\n" << changes;
    }
  }
}

}  // namespace
}  // namespace muster
