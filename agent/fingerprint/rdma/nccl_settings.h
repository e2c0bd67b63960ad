#pragma once

#include <filesystem>

#include "common/child_process.h"
#include "muster/v1/fingerprint.pb.h"

namespace muster {

// Adds to the variables those that NCCL finds on this node by itself: in the environment, the user's file and
// /etc/nccl.conf, in that order.
void read_nccl_settings(const std::filesystem::path& root, const Environment& environment,
                        v1::Fingerprint& fingerprint);

}  // namespace muster
