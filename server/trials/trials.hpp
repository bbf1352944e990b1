#pragma once

#include <functional>
#include <optional>

#include "server/process/settings.hpp"

namespace gpud::core::server {

/// Runs something that may crash or hang in a driver, and gives its error, cut short. The
/// supervisor is told its name first. If it ends this process, a later one is assigned that name as
/// a fatal trial, and gives an error without running it. Only `state_lost` is thrown.
std::optional<Error> run_trial(const Assignment& assignment, const std::string& name,
                               const std::function<void()>& action);

}  // namespace gpud::core::server
