#pragma once

#include "backends/interface/device.hpp"
#include "server/graph/graph.hpp"

namespace gpud::core::server {

/// The pass that gives a graph its nodes: for each call, work that the device has kernels for.
void decompose(Graph& graph, const Limits& limits);

}  // namespace gpud::core::server
