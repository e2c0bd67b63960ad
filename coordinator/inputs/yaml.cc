#include "coordinator/inputs/yaml.h"

#include <fmt/core.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <vector>

#include "common/errors.h"
#include "common/text.h"

namespace muster {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

class YamlReader {
 public:
  explicit YamlReader(std::string_view source) : source_(printable(source)) {}

  void read_message(const YAML::Node& node, std::string_view what, Message& message) {
    if (node.IsNull()) return;
    if (!node.IsMap()) refuse(node, fmt::format("{} must be lines of `key: value`", what));
    std::set<const FieldDescriptor*> seen;
    for (const auto& entry : node) {
      const auto& field = find_field(entry.first, message);
      if (!seen.insert(&field).second) refuse(entry.first, fmt::format("{} is given twice", field.name()));
      if (entry.second.IsNull()) continue;
      if (field.is_repeated() && entry.second.IsSequence()) {
        for (const auto& item : entry.second) read_field(item, field, message);
      } else {
        read_field(entry.second, field, message);
      }
    }
  }

  [[noreturn]] void refuse(const YAML::Mark& mark, std::string_view cause) const {
    throw InputError(fmt::format("{}, line {}: {}", source_, mark.line + 1, cause));
  }

 private:
  static constexpr size_t kMostValues = 200000;  // aliases can multiply a small file

  [[noreturn]] void refuse(const YAML::Node& node, std::string_view cause) const { refuse(node.Mark(), cause); }

  const FieldDescriptor& find_field(const YAML::Node& key, const Message& message) const {
    std::string name = lower(key.Scalar());
    std::replace(name.begin(), name.end(), '-', '_');
    const auto& type = *message.GetDescriptor();
    if (const auto* field = type.FindFieldByName(name)) return *field;
    std::vector<std::string> known(type.field_count());
    for (int i = 0; i < type.field_count(); ++i) known[i] = type.field(i)->name();
    refuse(key, fmt::format("unknown key {}{}; the keys here are {}", in_quotes(key.Scalar()), suggestion(name, known),
                            join(known, ", ")));
  }

  // A list of words may stand where one comma-separated text is wanted, as for hosts.
  std::string text_of(const YAML::Node& node, const FieldDescriptor& field) {
    if (node.IsScalar()) return printable(trim(node.Scalar()));
    const auto is_word = [](const YAML::Node& item) { return item.IsScalar(); };
    if (!node.IsSequence() || !std::all_of(node.begin(), node.end(), is_word)) {
      refuse(node, fmt::format("{} must be a single value", field.name()));
    }
    values_ += node.size();
    std::vector<std::string> words;
    for (const auto& item : node) words.push_back(printable(item.Scalar()));
    return join(words, ",");
  }

  template <typename Number>
  Number number_of(const YAML::Node& node, const FieldDescriptor& field, std::string_view kind) {
    std::string text = text_of(node, field);
    if (text.ends_with('%') && std::string_view(field.name()).ends_with("percent")) text.pop_back();
    const auto number = parse_number<Number>(trim(text));
    if (!number || !std::isfinite(static_cast<double>(*number))) {
      refuse(node, fmt::format("{} must be {}, not {}", field.name(), kind, in_quotes(text)));
    }
    return *number;
  }

  bool truth_of(const YAML::Node& node, const FieldDescriptor& field) const {
    bool truth = false;
    if (!YAML::convert<bool>::decode(node, truth)) refuse(node, fmt::format("{} must be true or false", field.name()));
    return truth;
  }

  int enumerator_of(const YAML::Node& node, const FieldDescriptor& field) {
    const std::string text = lower(text_of(node, field));
    std::vector<std::string> known;
    for (int i = 1; i < field.enum_type()->value_count(); ++i) {
      known.push_back(lower(field.enum_type()->value(i)->name()));
      if (known.back() == text) return field.enum_type()->value(i)->number();
    }
    refuse(node, fmt::format("{} must be one of {}", field.name(), join(known, ", ")));
  }

  void read_field(const YAML::Node& node, const FieldDescriptor& field, Message& message) {
    if (++values_ > kMostValues) refuse(node, fmt::format("the file has over {} values", kMostValues));
    using Reflection = google::protobuf::Reflection;
    const auto& reflection = *message.GetReflection();
    const auto store = [&]<typename Value>(void (Reflection::*set)(Message*, const FieldDescriptor*, Value) const,
                                           void (Reflection::*add)(Message*, const FieldDescriptor*, Value) const,
                                           Value value) {
      (reflection.*(field.is_repeated() ? add : set))(&message, &field, std::move(value));
    };
    switch (field.cpp_type()) {
      case FieldDescriptor::CPPTYPE_MESSAGE:
        return read_message(node, field.name(),
                            field.is_repeated() ? *reflection.AddMessage(&message, &field)
                                                : *reflection.MutableMessage(&message, &field));
      case FieldDescriptor::CPPTYPE_STRING:
        return store(&Reflection::SetString, &Reflection::AddString, text_of(node, field));
      case FieldDescriptor::CPPTYPE_DOUBLE:
        return store(&Reflection::SetDouble, &Reflection::AddDouble, number_of<double>(node, field, "a number"));
      case FieldDescriptor::CPPTYPE_UINT32:
        return store(&Reflection::SetUInt32, &Reflection::AddUInt32,
                     number_of<uint32_t>(node, field, "a whole number, 0 or more"));
      case FieldDescriptor::CPPTYPE_BOOL:
        return store(&Reflection::SetBool, &Reflection::AddBool, truth_of(node, field));
      case FieldDescriptor::CPPTYPE_ENUM:
        return store(&Reflection::SetEnumValue, &Reflection::AddEnumValue, enumerator_of(node, field));
      default:
        refuse(node, fmt::format("{} cannot be set from a file", field.name()));
    }
  }

  std::string source_;
  size_t values_ = 0;
};

}  // namespace

void parse_yaml(const std::string& text, std::string_view source, Message& message) {
  YamlReader reader(source);
  try {
    for (const auto& document : YAML::LoadAll(text)) reader.read_message(document, "the file", message);
  } catch (const YAML::Exception& error) {
    reader.refuse(error.mark, printable(error.msg));
  }
}

}  // namespace muster
