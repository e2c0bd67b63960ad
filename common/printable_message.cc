#include "common/printable_message.h"

#include <google/protobuf/any.pb.h>
#include <google/protobuf/descriptor.h>

#include <memory>
#include <string>
#include <vector>

#include "common/text.h"

namespace muster {
namespace {

using google::protobuf::Any;
using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

bool is_plain_ascii(const std::string& text) {
  for (const char* next = text.data(); next != text.data() + text.size(); ++next) {
    if (*next < ' ' || *next > '~') return false;
  }
  return true;
}

class MessageCleaner {
 public:
  bool all_readable() const { return all_readable_; }

  void clean(Message& message) {
    if (message.GetDescriptor() == Any::descriptor()) return clean_packed(static_cast<Any&>(message));
    const auto& access = *message.GetReflection();
    std::vector<const FieldDescriptor*> fields;
    access.ListFields(message, &fields);
    for (const auto* field : fields) {
      const bool is_list = field->is_repeated();
      const bool is_text = field->type() == FieldDescriptor::TYPE_STRING;
      if (!is_text && field->type() != FieldDescriptor::TYPE_MESSAGE) continue;
      for (int index = is_list ? access.FieldSize(message, field) : 1; index-- > 0;) {
        if (is_text) {
          clean_text(message, field, index);
        } else {
          clean(is_list ? *access.MutableRepeatedMessage(&message, field, index)
                        : *access.MutableMessage(&message, field));
        }
      }
    }
  }

 private:
  void clean_text(Message& message, const FieldDescriptor* field, int index) {
    const auto& access = *message.GetReflection();
    std::string spare;
    const std::string& text = field->is_repeated() ? access.GetRepeatedStringReference(message, field, index, &spare)
                                                   : access.GetStringReference(message, field, &spare);
    if (is_plain_ascii(text)) return;
    ++changes_;
    if (field->is_repeated()) return access.SetRepeatedString(&message, field, index, printable(text));
    access.SetString(&message, field, printable(text));
  }

  void clean_packed(Any& packed) {
    constexpr int kDeepest = 3;
    if (packed.type_url().empty() && packed.value().empty()) return;
    const auto content = depth_ < kDeepest ? blank_message(std::string(packed.type_url())) : nullptr;
    if (!content || !content->ParseFromString(packed.value())) {
      packed.Clear();
      all_readable_ = false;
      ++changes_;
      return;
    }
    const size_t changes_before = changes_;
    ++depth_;
    clean(*content);
    --depth_;
    if (changes_ != changes_before) packed.set_value(content->SerializeAsString());
  }

  // Only this prefix can be written as JSON.
  static std::unique_ptr<Message> blank_message(const std::string& url) {
    constexpr std::string_view kPrefix = "type.googleapis.com/";
    const auto* type =
        url.starts_with(kPrefix)
            ? google::protobuf::DescriptorPool::generated_pool()->FindMessageTypeByName(url.substr(kPrefix.size()))
            : nullptr;
    if (type == nullptr) return nullptr;
    return std::unique_ptr<Message>(google::protobuf::MessageFactory::generated_factory()->GetPrototype(type)->New());
  }

  size_t changes_ = 0;
  int depth_ = 0;
  bool all_readable_ = true;
};

}  // namespace

bool make_printable(Message& message) {
  MessageCleaner cleaner;
  cleaner.clean(message);
  return cleaner.all_readable();
}

}  // namespace muster
