#include "coordinator/report/formats/markup.h"

#include "common/text.h"

namespace muster {
namespace {

std::string_view entity_for(char letter) {
  switch (letter) {
    case '&':
      return "&amp;";
    case '<':
      return "&lt;";
    case '>':
      return "&gt;";
    case '"':
      return "&quot;";
    default:
      return {};
  }
}

void append_escaped(std::string_view text, std::string& source) {
  std::string clean = printable(text);
  // U+FFFE and U+FFFF are good UTF-8, and XML forbids them.
  for (const std::string_view forbidden : {"\xEF\xBF\xBE", "\xEF\xBF\xBF"}) {
    for (size_t at = clean.find(forbidden); at != std::string::npos; at = clean.find(forbidden, at))
      clean.replace(at, forbidden.size(), forbidden.size(), '?');
  }
  for (const char letter : clean) {
    if (const std::string_view entity = entity_for(letter); !entity.empty()) {
      source += entity;
    } else {
      source += letter;
    }
  }
}

}  // namespace

Markup Markup::verbatim(std::string_view source) {
  Markup markup;
  markup.source_ = source;
  return markup;
}

Markup& Markup::operator+=(std::string_view text) {
  append_escaped(text, source_);
  return *this;
}

Markup& Markup::operator+=(const Markup& more) {
  source_ += more.source_;
  return *this;
}

Markup start_tag(std::string_view name, const Attributes& attributes) {
  const size_t dot = name.find('.');
  std::string source("<");
  source += name.substr(0, dot);
  const auto add = [&](std::string_view attribute, std::string_view value) {
    if (value.empty()) return;
    source.append(" ").append(attribute).append("=\"");
    append_escaped(value, source);
    source += '"';
  };
  if (dot != std::string_view::npos) add("class", name.substr(dot + 1));
  for (const auto& [attribute, value] : attributes) add(attribute, value);
  return Markup::verbatim(source + ">");
}

Markup end_tag(std::string_view name) {
  return Markup::verbatim(std::string("</").append(name.substr(0, name.find('.'))).append(">"));
}

}  // namespace muster
