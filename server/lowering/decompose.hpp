#pragma once

#include "backends/interface/device.hpp"
#include "server/graph/graph.hpp"
#include "server/lowering/undecided.hpp"

namespace gpud::core::server {

/// The pass that gives a graph its nodes: for each call, work that the device has kernels for.
void decompose(Graph& graph, const Limits& limits, const Undecided& undecided = {});

}  // namespace gpud::core::server
