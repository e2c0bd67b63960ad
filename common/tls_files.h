#pragma once

#include <functional>
#include <string>

namespace muster {

// `muster certs` knows no host names, so every agent's certificate carries this one.
inline constexpr const char* kAgentCertificateName = "muster-agent";

// The PEM text of one side's ca.crt, tls.crt and tls.key.
struct TlsFiles {
  std::string authority;
  std::string certificate;
  std::string key;
  // Empty unless they were read from a folder.
  std::function<TlsFiles()> follow;

  // What their folder holds now or, while that is half replaced or bad, the last good set. Any thread may ask.
  TlsFiles newest() const { return follow ? follow() : *this; }
  bool same_as(const TlsFiles& other) const {
    return authority == other.authority && certificate == other.certificate && key == other.key;
  }
};

}  // namespace muster
