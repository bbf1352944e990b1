#pragma once

#include "client/library/connection/route.hpp"
#include "client/library/connection/steps.hpp"
#include "protocol/wire/messages.hpp"

namespace gpud::core::client {

/// What a daemon has to offer, or why it has nothing.
using Answer = std::variant<StepError, Declined>;

/// Asks all the daemons at once how crowded their `device` is; with no device, whether they are
/// there. It opens no session. Once one has an offer, the others get one more second.
std::vector<Answer> inquire(const std::vector<Route>& routes, const std::string& device);

}  // namespace gpud::core::client
