// The inputs of the server's runs. All of these read the policy and the topology anew, and throw InputError.
#pragma once

#include "coordinator/cli/settings.h"
#include "muster/v1/serve.pb.h"

namespace muster {

// With the checks and the cap that the settings give, but no turn.
v1::Inputs periodic_inputs(const Settings& settings);

// The request's, with the settings in place of what it leaves out.
v1::Inputs requested_inputs(const Settings& settings, const v1::RunRequest& request);

// A collective loads all its nodes' links at once, so it is left out where they are more than the cap allows.
// Pairs that take turns need longer, so a timeout that nobody chose grows.
void fit_to_cap(v1::Inputs& inputs, size_t nodes, bool timeout_is_given);

}  // namespace muster
