#include "coordinator/meeting/node_turn.h"

#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>
#include <random>

namespace muster {
namespace {

void ask_for_turn(const std::vector<Line*>& members, const std::string& token) {
  v1::LineMessage message;
  message.mutable_turn()->set_token(token);
  for (Line* member : members) member->send(message);
}

// One that gives no answer is for the check to report.
bool refuses_turn(Line& member, const std::string& token, const Patience& patience) {
  while (const auto message = member.receive(patience)) {
    if (message->turn().token() == token) return !message->turn().taken();
  }
  return false;
}

}  // namespace

UniqueFd claim_name(const std::string& name) {
  sockaddr_un address{.sun_family = AF_UNIX};
  const size_t length = name.copy(&address.sun_path[1], sizeof address.sun_path - 1);
  UniqueFd socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + length);
  return ::bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), size) == 0 ? std::move(socket) : UniqueFd();
}

bool NodeTurn::take(const std::string& token) {
  *this = {};
  if (token.empty()) return false;
  own_check_ = claim_name("muster-check-" + token);
  if (!own_check_) return true;  // the member that has this name answers for the node
  node_ = claim_name("muster-turn");
  return static_cast<bool>(node_);
}

void NodeTurn::answer(const v1::Turn& asked, Line& leader) {
  v1::LineMessage message;
  message.mutable_turn()->set_token(asked.token());
  message.mutable_turn()->set_taken(take(asked.token()));
  if (!asked.token().empty()) leader.send(message);
}

bool NodeTurn::take_with(const std::vector<Line*>& members, const Patience& patience) {
  constexpr double kAnswerSeconds = 5;
  std::random_device random;
  const std::string token = fmt::format("{:08x}{:08x}", random(), random());
  if (!take(token)) return false;
  ask_for_turn(members, token);
  const auto answering = Patience::of(kAnswerSeconds, patience.cancel);
  bool refused = false;
  for (Line* member : members) refused |= refuses_turn(*member, token, answering);
  if (!refused) return true;
  ask_for_turn(members, "");
  *this = {};
  return false;
}

}  // namespace muster
