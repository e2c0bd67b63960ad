#include "coordinator/inputs/yaml_file.h"

#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <map>
#include <sstream>
#include <vector>

#include "common/errors.h"
#include "common/files.h"
#include "common/text.h"

namespace muster {
namespace {

// Measures a file as it would be with its aliases written out, since they can multiply a small one.
class YamlGauge final : public YAML::EventHandler {
 public:
  // The library reads a stray comma as an endless row of empty documents.
  void OnDocumentStart(const YAML::Mark& mark) override {
    if (std::exchange(document_start_, mark.pos) == mark.pos) throw YAML::ParserException(mark, "a stray character");
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& /*mark*/, YAML::anchor_t anchor) override { anchored_[anchor] = 0; }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    if (!anchored_.contains(anchor)) throw YAML::ParserException(mark, "an alias stands inside what it names");
    grow(mark, anchored_.at(anchor));
  }

  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                const std::string& value) override {
    OnSequenceStart(mark, "", anchor, {});
    grow(mark, value.size());
    OnSequenceEnd();
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    if (open_.empty() && size_ > 0) throw YAML::ParserException(mark, "a second YAML document starts here");
    open_.emplace_back(anchor, size_);
    grow(mark, kBytesOfANode);
  }

  void OnSequenceEnd() override {
    anchored_[open_.back().first] = size_ - open_.back().second;
    open_.pop_back();
  }

  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value style) override {
    OnSequenceStart(mark, tag, anchor, style);
  }
  void OnMapEnd() override { OnSequenceEnd(); }

 private:
  static constexpr size_t kBytesOfANode = 8;
  static constexpr size_t kMostMib = 8;

  void grow(const YAML::Mark& mark, size_t bytes) {
    size_ += bytes;
    if (size_ > kMostMib << 20U)
      throw YAML::ParserException(mark, fmt::format("its aliases take it past the limit of {} MiB", kMostMib));
  }

  int document_start_ = -1;
  size_t size_ = 0;
  std::vector<std::pair<YAML::anchor_t, size_t>> open_;
  std::map<YAML::anchor_t, size_t> anchored_;
};

std::string line_at(const std::string& text, int index) {
  std::istringstream lines(text);
  std::string line;
  for (int read = 0; read <= index; ++read) std::getline(lines, line);
  return line;
}

}  // namespace

std::string read_yaml_file(const std::filesystem::path& path) {
  std::string text = read_text_file(path, 1);
  try {
    std::istringstream stream(text);
    YAML::Parser parser(stream);
    for (YamlGauge gauge; parser.HandleNextDocument(gauge);) {
    }
  } catch (const YAML::Exception& error) {
    const std::string line = line_at(text, error.mark.line);
    throw InputError(fmt::format("{}, line {}: {} is not YAML: {}{}", printable(path.string()), error.mark.line + 1,
                                 in_quotes(trim(line)), printable(error.msg),
                                 line.starts_with('\t') ? " (indent with spaces, not tabs)" : ""));
  }
  return text;
}

}  // namespace muster
