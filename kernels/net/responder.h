#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "common/unique_fd.h"

namespace muster {

// A question is any number of other bytes, and then this one.
inline constexpr char kQuestionMark = '?';
// The answer is the time of day in nanoseconds, in this many decimal digits.
inline constexpr size_t kAnswerBytes = 20;

// What Paddle's launcher asks its master. It is as long as a token.
inline constexpr std::string_view kHealthRequest = "GET /healthy HTT";
inline constexpr std::string_view kHealthBody = "muster";

int64_t time_of_day_ns();

// While it lives, answers the questions on every connection that began with the token, and the health request.
class Responder {
 public:
  Responder(std::vector<UniqueFd> listeners, std::string token);
  Responder(const Responder&) = delete;
  Responder& operator=(const Responder&) = delete;
  ~Responder();

  // Ends it, and gives how long in all it was ready to answer and had no processor.
  double finish();

 private:
  struct Caller {
    UniqueFd socket;
    std::string token;
  };

  void serve();
  // False when the connection is to be closed.
  bool answer(Caller& caller) const;

  std::vector<UniqueFd> listeners_;
  std::string token_;
  UniqueFd stop_;
  std::deque<Caller> callers_;
  double queued_s_ = 0;
  std::thread thread_;
};

}  // namespace muster
