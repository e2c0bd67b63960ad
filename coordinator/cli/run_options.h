// The flags that several commands share, and what they mean.
#pragma once

#include <optional>
#include <vector>

#include "common/tls_files.h"
#include "coordinator/cli/command.h"
#include "coordinator/inputs/host_list.h"
#include "coordinator/store/certificates.h"
#include "muster/v1/record.pb.h"

namespace muster {

Flags host_flags();     // --hosts, --hostfile
Flags trust_flags();    // --tls-dir, --insecure
Flags fleet_flags();    // those, and --local, --ssh, --timeout, --busy
Flags job_flags();      // --devices, --rails, and software_flags()
Flags judging_flags();  // --policy, --fail-on

// Empty when neither flag names any, or --local wins.
std::vector<Host> hosts_of(const Settings& settings);

// ADDR, ADDR:PORT or :PORT. Loopback when the flag is not given.
Host address_setting(const Settings& settings, const std::string& flag, uint16_t usual_port);

// Empty for plain text. `exposed` is an address that is not loopback, if there is one: it needs one of the flags.
std::optional<TlsFiles> trust_of(const Settings& settings, TlsRole role, const Host* exposed,
                                 TlsVetting vetting = TlsVetting::kWhole);

// A new run's inputs, from whichever of the shared flags and of `check`'s the command has. No check is selected.
v1::Inputs inputs_of(const Settings& settings);

// The same for nodes that are not this machine, though no flag may name them.
v1::Inputs remote_inputs_of(Settings settings);

// Only what judging_flags() say, on top of what is there.
void apply_judging_flags(const Settings& settings, v1::Inputs& inputs);

// From --expect-gpus.
std::optional<uint32_t> expected_gpus_of(const Settings& settings);

void read_rails(const Settings& settings, google::protobuf::RepeatedPtrField<std::string>& rails);

}  // namespace muster
