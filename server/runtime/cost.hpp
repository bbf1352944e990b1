#pragma once

// How long tasks take, by a device's nominal rates.

#include "backends/interface/rates.hpp"
#include "protocol/wire/profile.hpp"

namespace gpud::core::server {

/// With its siblings. A Matmul has one batch axis.
double estimate_seconds(const Task& task, const Rates& rates);

/// Of the arithmetic alone, for so many elements.
double estimate_seconds(const Formula& formula, double elements, const Rates& rates);

/// What the task and its siblings would take on any device. Nothing, for a user's kernel.
LaunchDemand least_demand_of(const Task& task);

/// The number of things that the task does. A Pick does one for its whole last axis.
double volume(const Task& task);

}  // namespace gpud::core::server
