#include "server/trials/trials.hpp"

#include <algorithm>

#include "server/io/channel.hpp"

namespace gpud::core::server {

std::optional<Error> run_trial(const Assignment& assignment, const std::string& name,
                               const std::function<void()>& action) {
  constexpr size_t max_reason_length = 300;  // a compiler's log may be long
  if (std::ranges::count(assignment.fatal_trials, name) > 0) {
    return Error(ErrorKind::internal, "it crashed or hung");
  }
  std::optional<Error> failure;
  send_notice(inherited_channel, {Notice::Topic::trying, name});
  try {
    action();
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::state_lost) throw;
    failure.emplace(error.kind(), std::string(error.what()).substr(0, max_reason_length));
  }
  send_notice(inherited_channel, {Notice::Topic::trying});
  return failure;
}

}  // namespace gpud::core::server
