#include "coordinator/inputs/host_list.h"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <set>

#include "common/errors.h"
#include "common/text.h"

namespace muster {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr size_t kLongestHostName = 253;
constexpr size_t kMostDigits = 18;
constexpr int kMostBrackets = 8;

bool is_ipv4(const std::string& text) {
  in_addr address{};
  return ::inet_pton(AF_INET, text.c_str(), &address) == 1;
}

bool is_ipv6(const std::string& text) {
  in6_addr address{};
  return ::inet_pton(AF_INET6, text.substr(0, text.find('%')).c_str(), &address) == 1;
}

bool is_host_name(std::string_view name) {
  const auto allowed = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-' || c == '.' || c == '_'; };
  return !name.empty() && name.size() <= kLongestHostName && name[0] != '-' && name[0] != '.' &&
         std::all_of(name.begin(), name.end(), allowed);
}

[[noreturn]] void refuse_size(std::string_view pattern) {
  throw InputError(fmt::format("{} takes the list past the limit of {} hosts", in_quotes(pattern), kMaxHosts));
}

// "1,3,08-11". The first number of a range sets the width, as in Slurm.
std::vector<std::string> expand_ranges(std::string_view ranges, std::string_view pattern) {
  std::vector<std::string> numbers;
  for (const auto& range : split(ranges, ",")) {
    const size_t dash = range.find('-');
    const auto low_text = trim(std::string_view(range).substr(0, dash));
    const auto low = parse_number<uint64_t>(low_text);
    const auto high =
        dash == std::string::npos ? low : parse_number<uint64_t>(trim(std::string_view(range).substr(dash + 1)));
    if (!low || !high || low_text.size() > kMostDigits) {
      throw InputError(
          fmt::format("{} in {} is not a number or a range such as 01-16", in_quotes(range), in_quotes(pattern)));
    }
    if (*low > *high)
      throw InputError(fmt::format("the range {} in {} runs backwards", in_quotes(range), in_quotes(pattern)));
    if (*high - *low >= kMaxHosts - numbers.size()) refuse_size(pattern);
    for (uint64_t number = *low; number <= *high; ++number)
      numbers.push_back(fmt::format("{:0{}}", number, low_text.size()));
  }
  if (numbers.empty()) throw InputError(fmt::format("{} has empty brackets", in_quotes(pattern)));
  return numbers;
}

std::vector<std::string> expand_pattern(std::string_view pattern) {
  if (pattern.starts_with('[') && pattern.substr(0, pattern.find(']')).find(':') != std::string_view::npos) {
    return {std::string(pattern)};  // an IPv6 address
  }
  if (std::ranges::count(pattern, '[') > kMostBrackets)
    throw InputError(fmt::format("{} has more than {} ranges", in_quotes(pattern), kMostBrackets));
  std::vector<std::string> names{""};
  for (std::string_view rest = pattern; !rest.empty();) {
    const size_t open = std::min(rest.find('['), rest.size());
    const size_t close = std::min(rest.find(']'), rest.size());
    if (close < open || (open < rest.size() && close == rest.size())) {
      throw InputError(fmt::format("{} has an unmatched bracket", in_quotes(pattern)));
    }
    if (names.back().size() + open > kLongestHostName + sizeof ":65535") {
      throw InputError(fmt::format("{} is too long for a host name", in_quotes(pattern)));
    }
    const auto numbers =
        open < close ? expand_ranges(rest.substr(open + 1, close - open - 1), pattern) : std::vector<std::string>{""};
    if (names.size() * numbers.size() > kMaxHosts) refuse_size(pattern);
    std::vector<std::string> longer;
    for (const auto& name : names) {
      for (const auto& number : numbers) longer.push_back(fmt::format("{}{}{}", name, rest.substr(0, open), number));
    }
    names = std::move(longer);
    rest.remove_prefix(std::min(close + 1, rest.size()));
  }
  return names;
}

// Digit strings in numeric order.
struct ShorterFirst {
  bool operator()(const std::string& a, const std::string& b) const {
    return a.size() != b.size() ? a.size() < b.size() : a < b;
  }
};

std::string fold_numbers(const std::set<std::string, ShorterFirst>& numbers) {
  std::vector<std::string> ranges;
  for (auto next = numbers.begin(); next != numbers.end();) {
    const std::string& first = *next;
    const std::string* last = &first;
    for (++next; next != numbers.end(); last = &*next++) {
      if (*next != fmt::format("{:0{}}", parse_number<uint64_t>(*last).value_or(0) + 1, first.size())) break;
    }
    ranges.push_back(last == &first ? first : fmt::format("{}-{}", first, *last));
  }
  return numbers.size() == 1 ? ranges[0] : fmt::format("[{}]", join(ranges, ","));
}

}  // namespace

std::string Host::label() const { return port == kAgentPort ? name : endpoint(); }

std::string Host::endpoint() const {
  return name.find(':') == std::string::npos ? fmt::format("{}:{}", name, port) : fmt::format("[{}]:{}", name, port);
}

bool Host::is_ip_address() const { return is_ipv4(name) || is_ipv6(name); }

bool Host::is_loopback() const {
  return lower(name) == "localhost" || name == "::1" || (is_ipv4(name) && name.starts_with("127."));
}

std::vector<std::string> split_host_list(std::string_view list) {
  std::vector<std::string> items{""};
  bool in_brackets = false;
  for (const char letter : list) {
    if (letter == '[' || letter == ']') in_brackets = letter == '[';
    const bool separates = letter == ',' || letter == ';' || kWhitespace.find(letter) != std::string_view::npos;
    if (in_brackets || !separates) {
      items.back() += letter;
    } else if (!items.back().empty()) {
      items.emplace_back();
    }
  }
  if (items.back().empty()) items.pop_back();
  return items;
}

Host parse_host(std::string_view text) {
  Host host{.name = std::string(text)};
  const size_t colon = text.rfind(':');
  if (!is_ipv6(host.name) && colon != std::string_view::npos && !text.ends_with(']')) {
    const auto port = parse_number<uint16_t>(text.substr(colon + 1));
    if (!port || *port == 0)
      throw InputError(fmt::format("{} does not end in a port from 1 to 65535", in_quotes(text)));
    host = {.name = std::string(text.substr(0, colon)), .port = *port};
  }
  if (host.name.starts_with('[') && host.name.ends_with(']')) host.name = host.name.substr(1, host.name.size() - 2);
  const size_t zone = host.name.find('%');
  const bool is_address = is_ipv6(host.name) && (zone == std::string::npos || is_host_name(host.name.substr(zone + 1)));
  if (!is_address && !is_host_name(host.name)) {
    throw InputError(fmt::format("{} is not a host name or an IP address", in_quotes(text)));
  }
  return host;
}

void HostCollector::add(const std::string& pattern) {
  if (pattern.empty() || !seen_patterns_.insert(pattern).second) return;
  for (const auto& text : expand_pattern(pattern)) {
    Host host = parse_host(text);
    if (seen_hosts_.insert(lower(host.endpoint())).second) hosts_.push_back(std::move(host));
    if (hosts_.size() > kMaxHosts || ++expanded_ > 8 * kMaxHosts) refuse_size(pattern);
  }
}

std::vector<Host> expand_host_list(std::string_view list) {
  HostCollector collector;
  for (const auto& pattern : split_host_list(list)) collector.add(pattern);
  return collector.hosts();
}

std::vector<std::string> expand_host_names(std::string_view list) {
  std::vector<std::string> names;
  for (const auto& host : expand_host_list(list)) names.push_back(host.label());
  return names;
}

std::string fold_host_names(const std::vector<std::string>& names) {
  std::map<std::pair<std::string, std::string>, std::set<std::string, ShorterFirst>> by_affixes;
  for (const auto& name : names) {
    const size_t last = name.substr(0, name.find(':')).find_last_of(kDigits);
    const size_t first = last == std::string::npos ? 0 : name.find_last_not_of(kDigits, last) + 1;
    if (last == std::string::npos || last - first >= kMostDigits || std::count(name.begin(), name.end(), ':') > 1) {
      by_affixes[{name, "\n"}];
    } else {
      by_affixes[{name.substr(0, first), name.substr(last + 1)}].insert(name.substr(first, last + 1 - first));
    }
  }
  std::vector<std::string> patterns;
  for (const auto& [affixes, numbers] : by_affixes) {
    patterns.push_back(numbers.empty() ? affixes.first : affixes.first + fold_numbers(numbers) + affixes.second);
  }
  return join(patterns, ",");
}

std::string fold_or_count_hosts(const std::vector<std::string>& names) {
  constexpr size_t kLongest = 300;
  const std::string folded = fold_host_names(names);
  return folded.size() <= kLongest ? folded : count_of(names.size(), "node");
}

NodeFilter::NodeFilter(std::string_view list) {
  for (const auto& name : expand_host_names(list)) names_.insert(lower(name));
}

bool NodeFilter::admits(std::string_view node) const { return names_.empty() || names_.contains(lower(node)); }

}  // namespace muster
