#pragma once

#include "server/graph/passes.hpp"
#include "server/lowering/undecided.hpp"

namespace gpud::core::server {

/// Runs every pass over a graph that has its calls.
Plan make_plan(Graph& graph, const Limits& limits, uint64_t max_allocation,
               const PlanOptions& options, const Undecided& undecided = {});

}  // namespace gpud::core::server
