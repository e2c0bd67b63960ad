#pragma once

#include <filesystem>

#include "muster/v1/fingerprint.pb.h"

namespace muster {

// Takes out the ports that the kernel lists as active InfiniBand ports, and that carry no data to another node.
void drop_management_ports(const std::filesystem::path& root, v1::Fingerprint& fingerprint);

}  // namespace muster
