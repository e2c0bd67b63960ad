#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "coordinator/serve/http/http_server.h"
#include "coordinator/serve/station.h"

namespace muster {

// What `muster serve` shows over HTTP: /, /runs/ID, /metrics and /healthz. Any thread may call it.
class Pages {
 public:
  explicit Pages(Station& station) : station_(station) {}

  HttpReply get(const std::string& path);

 private:
  HttpReply front_page();
  HttpReply page_of_run(const std::string& run_id);
  HttpReply metrics();
  // Leaves it in latest_, which is empty before the first run.
  void load_latest_run();
  void load_periodic_findings();

  Station& station_;
  // Records are large, so one is drawn at a time.
  std::mutex mutex_;
  std::string latest_id_;
  v1::Record latest_;
  std::string periodic_id_;
  // Those of the last periodic run that blame no node.
  std::vector<v1::Finding> periodic_findings_;
  std::string front_page_key_;
  HttpReply front_page_;
};

}  // namespace muster
