#include "coordinator/meeting/line.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <array>
#include <system_error>

#include "common/printable_message.h"
#include "common/text.h"

namespace muster {
namespace {

constexpr size_t kLengthBytes = 4;
// A record of thousands of nodes is the largest message.
constexpr size_t kLongestLineMessage = 512 * kMebibyte;
// The session is not read while this much waits, so that heartbeats never queue for long.
constexpr size_t kMostQueued = kMebibyte / 4;
constexpr int kBeatsInASilence = 10;
constexpr std::string_view kClosed = "it closed the connection";

using Chunk = std::array<char, 65536>;

template <typename Call>
UniqueFd unix_socket(const std::filesystem::path& path, Call bind_or_connect) {
  sockaddr_un address{.sun_family = AF_UNIX};
  path.string().copy(address.sun_path, sizeof address.sun_path - 1);
  UniqueFd socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!socket || bind_or_connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot open " + path.string());
  return socket;
}

// Another node wrote it. Only a report may have several lines.
v1::LineMessage harmless(v1::LineMessage message) {
  std::string report;
  for (std::string_view rest = message.decision().report(); !rest.empty();) {
    const size_t end = std::min(rest.find('\n'), rest.size());
    report += printable(rest.substr(0, end)) + "\n";
    rest.remove_prefix(std::min(end + 1, rest.size()));
  }
  make_printable(message);
  if (!report.empty()) message.mutable_decision()->set_report(report);
  return message;
}

}  // namespace

bool Line::Backlog::pour_into(Wire& wire) {
  while (size() > 0) {
    const auto written = wire.write_some(std::string_view(bytes).substr(done));
    if (!written) return false;
    if (written == 0) break;
    done += *written;
  }
  if (done > size()) bytes.erase(0, std::exchange(done, 0));
  return true;
}

Line::Line(Wire wire, std::chrono::milliseconds longest_silence)
    : wire_(std::move(wire)), longest_silence_(longest_silence), wake_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (!wake_) throw std::system_error(errno, std::generic_category(), "cannot open an eventfd");
  thread_ = std::thread([this] { run(); });
}

Line::~Line() {
  {
    const std::lock_guard lock(mutex_);
    if (end_.empty()) to_wire_.pour_into(wire_);
    end_ = "it was hung up";
    wake();
  }
  thread_.join();
}

void Line::send(const v1::LineMessage& message) {
  const std::lock_guard lock(mutex_);
  if (end_.empty()) queue(message);
  wake();
}

std::optional<v1::LineMessage> Line::receive(const Patience& patience) {
  std::unique_lock lock(mutex_);
  while (received_.empty() && end_.empty() && !patience.over()) changed_.wait_for(lock, kWaitStep);
  if (received_.empty()) return std::nullopt;
  v1::LineMessage message = std::move(received_.front());
  received_.pop_front();
  return message;
}

void Line::offer_session_at(const std::filesystem::path& socket) {
  UniqueFd listener = unix_socket(socket, ::bind);
  ::listen(listener.get(), 1);
  const std::lock_guard lock(mutex_);
  if (end_.empty()) session_listener_ = std::move(listener);
  wake();
}

void Line::lead_session_to(const std::filesystem::path& socket) {
  UniqueFd connection = unix_socket(socket, ::connect);
  const std::lock_guard lock(mutex_);
  if (end_.empty()) session_.emplace(std::move(connection));
  wake();
}

std::string Line::end() const {
  const std::lock_guard lock(mutex_);
  return end_;
}

bool Line::all_sent() const {
  const std::lock_guard lock(mutex_);
  return to_wire_.size() == 0;
}

void Line::run() {
  std::unique_lock lock(mutex_);
  for (; end_.empty(); await_work(lock)) {
    read_wire();
    unpack_messages();
    move_session_bytes();
    keep_time();
    if (end_.empty() && !to_wire_.pour_into(wire_)) {
      read_wire();  // its last words may have come since
      unpack_messages();
      end_ = kClosed;
    }
    changed_.notify_all();
  }
  session_.reset();
  session_listener_ = UniqueFd();
}

void Line::await_work(std::unique_lock<std::mutex>& lock) {
  if (!end_.empty()) return;
  const auto watch = [](int fd, bool wanted, short events) { return pollfd{.fd = wanted ? fd : -1, .events = events}; };
  const int session = session_ ? session_->in_fd() : -1;
  std::array watched{watch(wake_.get(), true, POLLIN),
                     watch(wire_.in_fd(), true, POLLIN),
                     watch(wire_.out_fd(), to_wire_.size() > 0, POLLOUT),
                     watch(session_listener_.get(), true, POLLIN),
                     watch(session, to_wire_.size() < kMostQueued, POLLIN),
                     watch(session, to_session_.size() > 0, POLLOUT)};
  lock.unlock();
  ::poll(watched.data(), watched.size(), static_cast<int>(longest_silence_.count() / kBeatsInASilence / 2));
  lock.lock();
  eventfd_t ignored = 0;
  ::eventfd_read(wake_.get(), &ignored);
}

void Line::read_wire() {
  Chunk chunk;
  while (from_wire_.size() <= kLongestLineMessage + kLengthBytes) {
    const auto count = wire_.read_some(chunk.data(), chunk.size());
    if (!count) end_ = kClosed;
    if (count.value_or(0) == 0) return;
    from_wire_.append(chunk.data(), *count);
    last_heard_ = Clock::now();
  }
}

void Line::unpack_messages() {
  std::string_view rest = from_wire_;
  while (rest.size() >= kLengthBytes) {
    size_t length = 0;
    for (size_t byte = 0; byte < kLengthBytes; ++byte) length |= size_t{static_cast<uint8_t>(rest[byte])} << (8 * byte);
    if (length <= kLongestLineMessage && rest.size() < kLengthBytes + length) break;
    v1::LineMessage message;
    if (length > kLongestLineMessage || !message.ParseFromArray(rest.data() + kLengthBytes, static_cast<int>(length))) {
      end_ = "it sent what is no message of Muster's";
      break;
    }
    rest.remove_prefix(kLengthBytes + length);
    if (message.has_session()) {
      to_session_.bytes += message.session();
    } else if (message.kind_case() != v1::LineMessage::KIND_NOT_SET) {
      received_.push_back(harmless(std::move(message)));
    }
  }
  from_wire_.erase(0, from_wire_.size() - rest.size());
}

void Line::move_session_bytes() {
  if (session_listener_) {
    if (UniqueFd caller(::accept4(session_listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)); caller) {
      session_.emplace(std::move(caller));
      session_listener_ = UniqueFd();
    }
  }
  if (session_ && !to_session_.pour_into(*session_)) session_.reset();
  Chunk chunk;
  while (session_ && to_wire_.size() < kMostQueued) {
    const auto count = session_->read_some(chunk.data(), chunk.size());
    if (!count) session_.reset();
    if (count.value_or(0) == 0) return;
    v1::LineMessage message;
    message.set_session(chunk.data(), *count);
    queue(message);
  }
}

void Line::keep_time() {
  const auto now = Clock::now();
  if (now - last_beat_ > longest_silence_ / 2) last_heard_ = now;  // it was this process that stood still
  if (now - last_beat_ >= longest_silence_ / kBeatsInASilence) {
    queue({});
    last_beat_ = now;
  }
  if (end_.empty() && now - last_heard_ > longest_silence_)
    end_ = fmt::format("it was silent for {:g} s", std::chrono::duration<double>(longest_silence_).count());
}

void Line::queue(const v1::LineMessage& message) {
  const size_t length = message.ByteSizeLong();
  for (size_t byte = 0; byte < kLengthBytes; ++byte) to_wire_.bytes += static_cast<char>(length >> (8 * byte));
  message.AppendToString(&to_wire_.bytes);
}

void Line::wake() { ::eventfd_write(wake_.get(), 1); }

}  // namespace muster
