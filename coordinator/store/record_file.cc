#include "coordinator/store/record_file.h"

#include <fmt/core.h>
#include <google/protobuf/util/json_util.h>

#include <stdexcept>
#include <unordered_set>

#include "common/errors.h"
#include "common/files.h"
#include "common/printable_message.h"
#include "common/text.h"
#include "coordinator/judge/judge.h"

namespace muster {
namespace {

// Protobuf renamed this option in release 26.
template <typename Options>
void print_zeros(Options& options) {
  if constexpr (requires { options.always_print_fields_with_no_presence; }) {
    options.always_print_fields_with_no_presence = true;
  } else {
    options.always_print_primitive_fields = true;
  }
}

std::string flaw_in(const v1::Record& record) {
  if (record.format_version() == 0) return "it has no format_version";
  if (record.nodes().empty() || !record.has_inputs() || !record.has_evidence())
    return "it lacks its nodes, inputs or evidence";
  std::unordered_set<std::string> names;
  for (const auto& node : record.nodes()) {
    if (!names.insert(node.name()).second) return fmt::format("it lists the node {} twice", in_quotes(node.name()));
  }
  for (const auto& trial : record.evidence().trials()) {
    if (!names.contains(trial.task().node()))
      return fmt::format("it has evidence from {}, which it does not list", in_quotes(trial.task().node()));
  }
  return "";
}

}  // namespace

std::string to_json(const google::protobuf::Message& message) {
  google::protobuf::util::JsonPrintOptions options;
  options.add_whitespace = true;
  options.preserve_proto_field_names = true;
  print_zeros(options);
  std::string json;
  const auto status = google::protobuf::util::MessageToJsonString(message, &json, options);
  if (!status.ok()) throw std::runtime_error("cannot write JSON: " + status.ToString());
  return json;
}

v1::Record read_record(const std::filesystem::path& path) {
  const std::string json = read_text_file(path, kRecordLimitMib);
  const std::string name = printable(path.string());
  google::protobuf::util::JsonParseOptions options;
  options.ignore_unknown_fields = true;  // a later release may add some within one format
  v1::Record record;
  const auto status = google::protobuf::util::JsonStringToMessage(json, &record, options);
  if (!status.ok()) {
    const std::string cause = join(split(printable(std::string(status.message()).substr(0, 200))), " ");
    if (cause.find("type.googleapis.com/muster.") != std::string::npos ||
        cause.find("type: muster.") != std::string::npos)
      throw InputError(
          fmt::format("{} has evidence of a kind that this release lacks: upgrade Muster ({})", name, cause));
    throw InputError(fmt::format("{} is not a whole Muster record in JSON: {}", name, cause));
  }
  if (record.format_version() > kRecordFormatVersion) {
    throw InputError(fmt::format("{} has format {}, and this release reads up to {}: upgrade Muster", name,
                                 record.format_version(), kRecordFormatVersion));
  }
  make_printable(record);
  if (const std::string flaw = flaw_in(record); !flaw.empty())
    throw InputError(fmt::format("{} is not a Muster record: {}", name, flaw));
  return record;
}

}  // namespace muster
