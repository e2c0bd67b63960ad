#include "common/kernel_log.h"

#include <algorithm>
#include <map>
#include <string>
#include <tuple>

#include "common/log_time.h"
#include "common/text.h"

namespace muster {
namespace {

bool mentions(std::string_view line, std::string_view words) { return line.find(words) != std::string_view::npos; }

std::string_view text_after(std::string_view line, std::string_view mark) {
  const size_t place = line.find(mark);
  return place == std::string_view::npos ? "" : line.substr(place + mark.size());
}

// "PCI:0000:91:00): ..." gives 0000:91:00.0, and anything that is no address gives "".
std::string pci_address_at(std::string_view text) {
  if (text.starts_with("PCI:")) text.remove_prefix(4);
  std::string address = lower(text.substr(0, text.find_first_not_of("0123456789abcdefABCDEF:.")));
  if (address.ends_with(':')) address.pop_back();
  if (std::count(address.begin(), address.end(), ':') != 2 || address.size() > 16) return "";
  if (address.starts_with("00000000:")) address.erase(0, 4);
  return mentions(address, ".") ? address : address + ".0";
}

std::optional<bool> stated_fatality(std::string_view message) {
  if (mentions(message, "Nonfatal") || mentions(message, "Non-fatal") || message.starts_with("Severity 0"))
    return false;
  if (mentions(message, " Fatal ") || message.starts_with("Fatal,") || message.starts_with("Severity ")) return true;
  return std::nullopt;
}

// "NVRM: Xid (PCI:0000:91:00): 79, ..." and "nvidia-nvswitch1: SXid (PCI:0000:06:00.0): 20034, ..."
std::optional<v1::XidEvent> parse_xid_line(std::string_view line) {
  v1::XidEvent event;
  event.set_from_switch(mentions(line, "SXid ("));
  const std::string_view device = text_after(line, event.from_switch() ? "SXid (" : "NVRM: Xid (");
  const std::string_view report = text_after(device, "): ");
  const size_t digits = std::min(report.find_first_not_of("0123456789"), report.size());
  const auto code = parse_number<uint32_t>(report.substr(0, digits));
  const std::string_view message = trim(report.substr(std::min(digits + 1, report.size())));
  event.set_pci_address(pci_address_at(device));
  if (!code || event.pci_address().empty() || message.starts_with("Data {")) return std::nullopt;
  event.set_code(*code);
  event.set_message(printable(message.substr(0, 200)));
  if (const auto fatal = stated_fatality(message)) event.set_fatal(*fatal);
  return event;
}

// Old drivers report this without its Xid. So does a driver that finds the GPU gone as it loads, in three lines, of
// which the first has the address.
std::optional<v1::XidEvent> parse_fallen_gpu(std::string_view line, const std::string& probed_address) {
  const bool at_probe = mentions(line, "fallen off the bus and is not responding");
  if (!at_probe && !mentions(line, "has fallen off the bus")) return std::nullopt;
  std::string_view device = text_after(line, "NVRM: GPU ");
  if (device.starts_with("at ")) device.remove_prefix(3);
  v1::XidEvent event;
  event.set_pci_address(at_probe ? probed_address : pci_address_at(device));
  event.set_code(79);
  event.set_message("GPU has fallen off the bus.");
  return event.pci_address().empty() ? std::nullopt : std::optional(event);
}

bool marks_restart(std::string_view line) {
  return line.starts_with("-- Boot ") || line.starts_with("-- Reboot") || mentions(line, "NVRM: loading NVIDIA") ||
         (mentions(line, "Linux version ") && mentions(line, "@"));
}

bool is_surely_the_kernels(std::string_view line) {
  return mentions(line, " kernel: ") || mentions(line, "NVRM: ") || mentions(line, "SXid (") ||
         line.starts_with("Linux version ");
}

// dmesg prints no host and no program. Its forms: "[ 12.5]", "[Tue Mar  4", "kern  :warn  : ", and ISO times
// with a comma.
bool has_dmesg_form(std::string_view line, const LogTime& time) {
  constexpr size_t kAfterSeconds = sizeof "2025-03-04T10:00:00" - 1;
  const bool marked = line.starts_with('[') || line.starts_with("kern ");
  return time.since_boot_s ||
         (time.calendar_s && (marked || (line.size() > kAfterSeconds && line[kAfterSeconds] == ',')));
}

// "[ 12.5] gpu07 sshd[812]: ", of journalctl -o short-monotonic.
bool names_host_and_program(std::string_view line) {
  const std::string_view message = text_after(line, "] ");
  const std::string_view head = message.substr(0, message.find(": "));
  return head.ends_with(']') && std::ranges::count(head, ' ') == 1;
}

// A log that was copied from a web page has no-break spaces.
std::string with_plain_spaces(std::string_view line) {
  constexpr std::string_view kNoBreakSpace = "\xC2\xA0";
  std::string plain;
  for (size_t place = 0; (place = line.find(kNoBreakSpace)) != std::string_view::npos;) {
    plain.append(line.substr(0, place)) += ' ';
    line.remove_prefix(place + kNoBreakSpace.size());
  }
  return plain.append(line);
}

class KernelLogParser {
 public:
  void read(std::string_view line) {
    const LogTime time = advance_clocks(parse_log_time(line));
    log_.set_lines(log_.lines() + 1);
    const bool from_driver = mentions(line, "NVRM") || mentions(line, "nvidia") || mentions(line, "SXid");
    count_origin(line, time);
    if (marks_restart(line)) mark_restart(time);
    if (!from_driver) return;
    read_identity(line);
    if (const auto device = text_after(line, "NVRM: The NVIDIA GPU "); !device.empty())
      last_probed_ = pci_address_at(device);
    if (auto event = parse_xid_line(line)) {
      add(std::move(*event), time);
    } else if (auto fallen = parse_fallen_gpu(line, last_probed_)) {
      add(std::move(*fallen), time);
    }
  }

  v1::KernelLog finish(std::optional<double> now_since_boot_s) {
    // A syslog or a journal without the kernel's lines says nothing of Xids.
    log_.set_recognised_lines(sure_lines_ + (2 * program_lines_ > dmesg_lines_ ? 0 : dmesg_lines_));
    for (auto& [key, entry] : entries_) {
      auto& event = *log_.add_events() = entry.event;
      if (entry.time.calendar_s) {
        event.set_age_s(latest_calendar_s_ - *entry.time.calendar_s);
      } else if (entry.time.since_boot_s) {
        event.set_age_s(std::max(0.0, now_since_boot_s.value_or(latest_uptime_s_) - *entry.time.since_boot_s));
      }
      event.set_uuid(identities_[event.pci_address()].uuid);
      event.set_serial(identities_[event.pci_address()].serial);
    }
    return log_;
  }

 private:
  struct Entry {
    v1::XidEvent event;
    LogTime time;
  };
  struct Identity {
    std::string uuid;
    std::string serial;
  };
  static constexpr size_t kMostEntries = 4096;

  void count_origin(std::string_view line, const LogTime& time) {
    if (is_surely_the_kernels(line)) {
      ++sure_lines_;
    } else if (has_dmesg_form(line, time)) {
      ++dmesg_lines_;
      if (names_host_and_program(line)) ++program_lines_;
    }
  }

  // Makes both clocks run on across a new year and a new boot.
  LogTime advance_clocks(LogTime time) {
    constexpr double kYear = 366 * 86400.0;
    if (time.calendar_s) {
      // A line with no year is taken to be at most half a year older than the newest so far.
      while (!time.has_year && *time.calendar_s < latest_calendar_s_ - kYear / 2) *time.calendar_s += kYear;
      latest_calendar_s_ = std::max(latest_calendar_s_, *time.calendar_s);
    }
    if (time.since_boot_s) {
      if (*time.since_boot_s == 0 && latest_uptime_s_ > earlier_boots_s_) {
        earlier_boots_s_ = latest_uptime_s_;
        mark_restart(time);
      }
      *time.since_boot_s += earlier_boots_s_;
      latest_uptime_s_ = std::max(latest_uptime_s_, *time.since_boot_s);
    }
    return time;
  }

  void mark_restart(const LogTime& time) {
    for (auto& [key, entry] : entries_) {
      // Rotated files are often joined newest first.
      if (!time.calendar_s || entry.time.calendar_s <= time.calendar_s) entry.event.set_restarted_since(true);
    }
  }

  // The driver names a GPU in two lines before its first Xid.
  void read_identity(std::string_view line) {
    if (const auto device = text_after(line, "NVRM: GPU at "); mentions(device, ": GPU-")) {
      last_named_ = pci_address_at(device);
      identities_[last_named_].uuid = printable(trim(text_after(device, ": ").substr(0, 40)));
    } else if (const auto serial = trim(text_after(line, "GPU Board Serial Number: ")); !serial.empty()) {
      identities_[last_named_].serial = printable(serial.substr(0, 30));
    }
  }

  void add(v1::XidEvent event, const LogTime& time) {
    const auto key = std::tuple(event.pci_address(), event.code(), event.fatal());
    if (entries_.size() >= kMostEntries && !entries_.contains(key)) return;
    auto& entry = entries_[key];
    const unsigned lines = entry.event.lines() + 1;
    const bool out_of_order = time.calendar_s && time.calendar_s < entry.time.calendar_s;
    // An SXid's further lines say less than its first.
    if (lines > 1 && event.message().starts_with("Severity ")) event.set_message(entry.event.message());
    if (!out_of_order) entry = {std::move(event), time};
    entry.event.set_lines(lines);
  }

  v1::KernelLog log_;
  std::map<std::tuple<std::string, uint32_t, bool>, Entry> entries_;
  std::map<std::string, Identity> identities_;
  uint32_t sure_lines_ = 0;
  uint32_t dmesg_lines_ = 0;
  uint32_t program_lines_ = 0;
  std::string last_named_;
  std::string last_probed_;
  double latest_calendar_s_ = 0;
  double latest_uptime_s_ = 0;
  double earlier_boots_s_ = 0;
};

}  // namespace

v1::KernelLog parse_kernel_log(std::string_view text, std::optional<double> now_since_boot_s) {
  KernelLogParser parser;
  while (!text.empty()) {
    const size_t end = std::min(text.find('\n'), text.size());
    if (const auto line = trim(text.substr(0, end)); !line.empty()) parser.read(with_plain_spaces(line));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return parser.finish(now_since_boot_s);
}

}  // namespace muster
