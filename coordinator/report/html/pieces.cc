#include "coordinator/report/html/pieces.h"

#include <fmt/core.h>

#include <array>
#include <cmath>

#include "common/text.h"
#include "coordinator/report/formats/record_facts.h"

namespace muster {

const Look& look_of(Mark mark) {
  static const std::array<Look, 7> looks{{{"none", "", "no result"},
                                          {"skip", "–", "skipped"},
                                          {"pass", "✓", "passed"},
                                          {"involved", "○", "took part in a bad result, and is not blamed"},
                                          {"warn", "!", "warning"},
                                          {"error", "?", "not measured"},
                                          {"fail", "✕", "failed"}}};
  return looks.at(static_cast<size_t>(mark));
}

Mark mark_of(v1::Verdict verdict) {
  if (verdict == v1::READY) return Mark::kPass;
  return verdict == v1::NOT_READY ? Mark::kFail : Mark::kError;
}

Markup sign_of(Mark mark) {
  return tag_with("span.sign " + look_of(mark).style, {{"aria-hidden", "true"}}, look_of(mark).sign);
}

std::string with_commas(size_t count) {
  return count < 1000 ? std::to_string(count) : fmt::format("{},{:03}", with_commas(count / 1000), count % 1000);
}

std::string many(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", with_commas(count), noun, count == 1 ? "" : "s");
}

std::string tenths(double value) { return fmt::format("{:.1f}", std::isfinite(value) ? value : 0); }

std::string cut_to(std::string_view text, size_t bytes) {
  if (text.size() <= bytes) return std::string(text);
  while (bytes > 0 && (static_cast<unsigned char>(text[bytes]) & 0xC0U) == 0x80) --bytes;
  return std::string(text.substr(0, bytes)) + "…";
}

std::string readable_time(const std::string& time) {
  if (!time.ends_with('Z') || !moment_of(time) || time.find('T') != 10) return time;
  return fmt::format("{} {} UTC", time.substr(0, 10), time.substr(11, 5));
}

std::string readable_span(double seconds) {
  if (!std::isfinite(seconds)) return "an unknown time";
  if (seconds < 120) return fmt::format("{:.1f} s", seconds);
  if (seconds < 2 * 3600) return fmt::format("{:.0f} min", seconds / 60);
  if (seconds < 2 * 86400) return fmt::format("{:.0f} h", seconds / 3600);
  return fmt::format("{:.0f} days", seconds / 86400);
}

Markup scroller(const std::string& label, const Markup& content) {
  return tag_with("div.scroller", {{"role", "region"}, {"aria-label", label}, {"tabindex", "0"}}, content);
}

Markup data_table(const std::string& label, const std::vector<std::string>& headings, const Markup& rows) {
  Markup head;
  for (const auto& heading : headings)
    head += heading.starts_with('>') ? tag("th.number", heading.substr(1)) : tag("th", heading);
  return scroller(label, tag("table.data", tag("thead", tag("tr", head)), tag("tbody", rows)));
}

Markup to_copy(const std::string& text) { return tag("span.to-copy", tag("code", text)); }

Markup left_out(size_t count, size_t shown, std::string_view noun) {
  if (count <= shown) return {};
  return tag("p.hint", fmt::format("Not shown: {}. The JSON record has all.", many(count - shown, noun)));
}

}  // namespace muster
