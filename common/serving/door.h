// A server's TCP port. gRPC's own listener has no limit on connections, and in release 1.51 it never accepts again
// once the process has run out of descriptors.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "common/serving/tcp_end.h"
#include "common/unique_fd.h"

namespace muster {

// Keeps at most `most_connections` open. To admit more it cuts the oldest of the address that has the most, so a
// flood pushes out its own.
class ServerDoor {
 public:
  // Takes over `socket`, and must close it when it reads its end.
  using Admit = std::function<void(int listener, int socket)>;

  // Binds ADDRESS:PORT. Throws InputError.
  ServerDoor(const std::string& listen, size_t most_connections);
  ServerDoor(const ServerDoor&) = delete;
  ServerDoor& operator=(const ServerDoor&) = delete;
  ~ServerDoor() { close(); }

  void open(Admit admit);
  void close();

  uint16_t port() const;

  // The connection is not cut while the result lives.
  std::shared_ptr<void> keep(const TcpEnd& peer);
  // Our end of the connection.
  std::optional<TcpEnd> reached_by(const TcpEnd& peer);

 private:
  struct Guest {
    // Its owner may have closed it, and the number may be another file's by now. The inode tells.
    int socket = -1;
    ino_t inode = 0;
    uint64_t arrival = 0;
    TcpEnd reached;
    std::weak_ptr<void> kept;
    bool cut = false;
  };

  void attend(const Admit& admit);
  void accept_from(int listener, const Admit& admit);
  bool make_room();
  std::vector<Guest*> least_wanted_first();

  const size_t most_connections_;
  std::vector<UniqueFd> listeners_;
  UniqueFd closing_;
  std::mutex mutex_;
  std::multimap<TcpEnd, Guest> guests_;
  uint64_t arrivals_ = 0;
  size_t leaving_ = 0;  // cut, and perhaps not yet closed by their owner
  std::thread thread_;
};

}  // namespace muster
