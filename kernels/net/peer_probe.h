#pragma once

#include <chrono>
#include <string>

#include "muster/v1/net.pb.h"

namespace muster {

struct PeerRoute {
  std::string own_address;
  const v1::Listeners* peer = nullptr;
  const v1::Listeners::Listener* listener = nullptr;
};

struct PeerReading {
  // Small packets went both ways; if not, why.
  bool connected = false;
  std::string error;
  double round_trip_s = 0;
  double peer_ahead_s = 0;
  // The size of a full IP packet on this connection, and the bytes of it that are headers.
  uint32_t full_packet = 0;
  uint32_t headers = 0;
  bool full_packet_arrived = false;
  // If not, for how long the probing thread has been ready without a processor.
  double queued_s = 0;
};

// Tries three times, each with twice the patience.
PeerReading probe_peer(const PeerRoute& route, std::chrono::milliseconds patience);

// For a peer that full packets do not reach.
uint32_t find_largest_packet(const PeerRoute& route, const PeerReading& reading, std::chrono::milliseconds patience);

}  // namespace muster
