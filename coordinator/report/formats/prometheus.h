// Prometheus's text format, with no timestamps, so that node_exporter's textfile collector takes it too.
#pragma once

#include <string>
#include <vector>

#include "muster/v1/history.pb.h"

namespace muster {

inline constexpr const char* kPrometheusContentType = "text/plain; version=0.0.4; charset=utf-8";

// The run, and its nodes as it left them.
std::string prometheus_report(const v1::Record& record);

// For a server: the last run, and every node as the history has it, whether or not that run covered it.
// Before the first run, pass an empty record. `shared` are further findings that blame no node.
std::string prometheus_report(const v1::Record& last_run, const v1::Standings& standings,
                              const std::vector<v1::Finding>& shared = {});

}  // namespace muster
