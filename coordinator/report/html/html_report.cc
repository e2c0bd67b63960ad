#include "coordinator/report/html/html_report.h"

#include <fmt/core.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include <array>

#include "coordinator/report/html/sections.h"

namespace muster {
namespace {

constexpr std::string_view kStyleSheet =
#include "data/page.css.inc"
#include "data/plots.css.inc"
    ;
constexpr std::string_view kScript =
#include "data/page.js.inc"
    ;

struct Section {
  const char* id;
  const char* title;
  Markup (*draw)(const v1::Record&);
};

constexpr std::array<Section, 8> kSections{{{"findings", "Findings", draw_findings},
                                            {"launch", "Launch", draw_launch},
                                            {"nodes", "Nodes", draw_nodes},
                                            {"pairs", "Pair bandwidth", draw_pairs},
                                            {"rates", "Rates", draw_spreads},
                                            {"curve", "Bandwidth curve", draw_curves},
                                            {"drift", "Drift", draw_drift},
                                            {"trends", "Trends", draw_trends}}};

std::string hash_source(std::string_view text) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data());
  std::array<unsigned char, 2 * SHA256_DIGEST_LENGTH> base64{};
  EVP_EncodeBlock(base64.data(), digest.data(), digest.size());
  return fmt::format("'sha256-{}'", reinterpret_cast<const char*>(base64.data()));
}

Markup draw_head(const v1::Record& record) {
  // The icon is there to keep a browser from asking a server for one.
  const std::string policy =
      fmt::format("default-src 'none'; style-src {}; script-src {}; img-src data:; base-uri 'none'; form-action 'none'",
                  hash_source(kStyleSheet), hash_source(kScript));
  return tag("head", start_tag("meta", {{"charset", "utf-8"}}),
             start_tag("meta", {{"http-equiv", "Content-Security-Policy"}, {"content", policy}}),
             start_tag("meta", {{"name", "viewport"}, {"content", "width=device-width, initial-scale=1"}}),
             start_tag("link", {{"rel", "icon"}, {"href", "data:,"}}),
             tag("title", fmt::format("{}: {} (Muster)", v1::Verdict_Name(record.verdict()), record.summary())),
             tag("style", Markup::verbatim(kStyleSheet)));
}

}  // namespace

std::string html_report(const v1::Record& record) {
  Markup links;
  Markup sections;
  for (const auto& [id, title, draw] : kSections) {
    const Markup content = draw(record);
    if (content.empty()) continue;
    links += tag_with("a", {{"href", std::string("#") + id}}, title);
    sections += markup_of(tag_with("section", {{"id", id}}, tag("h2", title), content), line_break());
  }
  const auto& inputs = record.inputs();
  const Markup body = tag(
      "body", draw_verdict(record), tag_with("nav", {{"aria-label", "Sections"}}, tag("div", links)), line_break(),
      tag("main", sections), tag("footer", fmt::format("Muster {} · run {}", inputs.muster_version(), inputs.run_id())),
      tag("script", Markup::verbatim(kScript)));
  return "<!DOCTYPE html>\n" + tag_with("html", {{"lang", "en"}}, draw_head(record), line_break(), body).source() +
         "\n";
}

}  // namespace muster
