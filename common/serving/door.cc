#include "common/serving/door.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <chrono>

#include "common/serving/listeners.h"

namespace muster {
namespace {

constexpr std::chrono::milliseconds kDoorPause{2};

// The process needs descriptors for its work too.
size_t within_file_limit(size_t connections) {
  rlimit files{};
  return ::getrlimit(RLIMIT_NOFILE, &files) == 0 ? std::min<size_t>(connections, files.rlim_cur / 2) : connections;
}

ino_t socket_inode(int fd) {
  struct stat status {};
  return ::fstat(fd, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

// Through a copy, which cannot become another socket between the look and the cut.
void cut_connection(int socket, ino_t inode) {
  const UniqueFd copy(::fcntl(socket, F_DUPFD_CLOEXEC, 0));
  if (copy && socket_inode(copy.get()) == inode) ::shutdown(copy.get(), SHUT_RDWR);
}

}  // namespace

ServerDoor::ServerDoor(const std::string& listen, size_t most_connections)
    : most_connections_(within_file_limit(most_connections)),
      listeners_(open_listeners(listen)),
      closing_(::eventfd(0, EFD_CLOEXEC)) {}

void ServerDoor::open(Admit admit) {
  thread_ = std::thread([this, take = std::move(admit)] { attend(take); });
}

void ServerDoor::close() {
  ::eventfd_write(closing_.get(), 1);
  if (thread_.joinable()) thread_.join();
  listeners_.clear();
}

uint16_t ServerDoor::port() const { return TcpEnd::of_own_end(listeners_.front().get()).port; }

std::shared_ptr<void> ServerDoor::keep(const TcpEnd& peer) {
  const std::lock_guard lock(mutex_);
  const auto [first, end] = guests_.equal_range(peer);
  if (first == end) return nullptr;
  Guest& newest = std::prev(end)->second;
  auto token = newest.kept.lock();
  if (!token) newest.kept = token = std::make_shared<bool>();
  return token;
}

std::optional<TcpEnd> ServerDoor::reached_by(const TcpEnd& peer) {
  const std::lock_guard lock(mutex_);
  const auto [first, end] = guests_.equal_range(peer);
  return first == end ? std::nullopt : std::optional(std::prev(end)->second.reached);
}

void ServerDoor::attend(const Admit& admit) {
  std::vector<pollfd> watched{{.fd = closing_.get(), .events = POLLIN}};
  for (const auto& listener : listeners_) watched.push_back({.fd = listener.get(), .events = POLLIN});
  while (watched.front().revents == 0) {
    if (::poll(watched.data(), watched.size(), -1) < 0) continue;
    for (size_t index = 1; index < watched.size(); ++index) {
      if (watched[index].revents != 0) accept_from(watched[index].fd, admit);
    }
  }
}

void ServerDoor::accept_from(int listener, const Admit& admit) {
  sockaddr_storage peer{};
  socklen_t length = sizeof peer;
  const int socket =
      make_room() ? ::accept4(listener, reinterpret_cast<sockaddr*>(&peer), &length, SOCK_NONBLOCK | SOCK_CLOEXEC) : -1;
  if (socket < 0) return std::this_thread::sleep_for(kDoorPause);  // the caller waits in the kernel's queue
  {
    const std::lock_guard lock(mutex_);
    guests_.emplace(TcpEnd::from(peer), Guest{.socket = socket,
                                              .inode = socket_inode(socket),
                                              .arrival = ++arrivals_,
                                              .reached = TcpEnd::of_own_end(socket)});
  }
  admit(listener, socket);
}

// It cuts a batch, so that a flood does not cost a look at every guest for each of its connections.
bool ServerDoor::make_room() {
  const std::lock_guard lock(mutex_);
  const auto staying = [&] { return guests_.size() - leaving_; };
  if (staying() < most_connections_) return true;
  std::erase_if(guests_, [](const auto& entry) { return socket_inode(entry.second.socket) != entry.second.inode; });
  leaving_ = std::ranges::count_if(guests_, [](const auto& entry) { return entry.second.cut; });
  const size_t batch = most_connections_ / 16 + 1;
  if (leaving_ >= batch) return staying() < most_connections_;
  for (Guest* guest : least_wanted_first()) {
    if (staying() + batch <= most_connections_) break;
    cut_connection(guest->socket, guest->inode);
    guest->cut = true;
    ++leaving_;
  }
  return staying() < most_connections_;
}

// By how many later connections their address has, and then by age.
std::vector<ServerDoor::Guest*> ServerDoor::least_wanted_first() {
  std::map<uint64_t, std::pair<TcpEnd::Ip, Guest*>, std::greater<>> newest_first;
  for (auto& [peer, guest] : guests_) {
    if (!guest.cut && guest.kept.expired()) newest_first[guest.arrival] = {peer.ip, &guest};
  }
  std::map<TcpEnd::Ip, size_t> later;
  std::multimap<size_t, Guest*> ranked;
  for (const auto& [arrival, entry] : newest_first) ranked.emplace(later[entry.first]++, entry.second);
  std::vector<Guest*> order;
  order.reserve(ranked.size());
  for (const auto& [rank, guest] : ranked) order.push_back(guest);
  std::ranges::reverse(order);
  return order;
}

}  // namespace muster
