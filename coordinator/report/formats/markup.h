// HTML, SVG and XML. Any string that is put into them is text: only these functions make tags.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace muster {

class Markup {
 public:
  // For what is compiled in, and never for anything of a record.
  static Markup verbatim(std::string_view source);

  Markup& operator+=(std::string_view text);
  Markup& operator+=(const Markup& more);

  bool empty() const { return source_.empty(); }
  const std::string& source() const { return source_; }

 private:
  std::string source_;
};

// One with an empty value is left out.
using Attributes = std::vector<std::pair<std::string_view, std::string>>;

// `name` may end in a dot and the element's classes: "p.note". Alone, this is for HTML's void elements.
Markup start_tag(std::string_view name, const Attributes& attributes);
Markup end_tag(std::string_view name);

// Each piece is a Markup or a string.
template <typename... Pieces>
Markup markup_of(const Pieces&... pieces) {
  Markup all;
  ((all += pieces), ...);
  return all;
}

template <typename... Pieces>
Markup tag_with(std::string_view name, const Attributes& attributes, const Pieces&... pieces) {
  return markup_of(start_tag(name, attributes), pieces..., end_tag(name));
}

template <typename... Pieces>
Markup tag(std::string_view name, const Pieces&... pieces) {
  return tag_with(name, {}, pieces...);
}

inline Markup line_break() { return Markup::verbatim("\n"); }

}  // namespace muster
