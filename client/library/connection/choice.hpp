#pragma once

#include "client/library/connection/connection.hpp"

namespace gpud::core::client {

/// Connects to the daemon whose `device` is of the best kind, and then the least crowded. A control
/// connection goes to the first daemon that answers. Throws with each one's reason if none will do.
Connection connect_to_best(std::vector<Route> routes, const std::string& device,
                           const Connection::OnReply& on_reply);

}  // namespace gpud::core::client
