#pragma once

// The passes over a graph, in the order that they run. Each is in the file of its name, and none
// needs a device. Between the second and the third comes decompose(), which is in lowering/.

#include "backends/interface/device.hpp"
#include "server/graph/graph.hpp"
#include "server/graph/plan.hpp"

namespace gpud::core::server {

struct PlanOptions {
  /// Whether the work of different calls may be shared, fused or dropped.
  bool fuses = true;
  /// Whether to take the least memory, and so to leave little room for larger extents and keep no
  /// result for a later use.
  bool is_frugal = false;
};

/// Pooled memory holds what other sessions left there, so what a call would see before it has been
/// written must be zeroed. Sets each storage's `zeroed`, the leading bytes that must be defined
/// before a run, and `defined`, those that are after it. Filling a buffer in order needs none.
void find_undefined_bytes(Graph& graph);

/// Gives the calls a storage for each part of a buffer that they use apart from the others, so that
/// a write to one layer's cache is no hazard to another's.
void separate_buffers(Graph& graph);

/// Shares equal nodes, and drops those whose results nothing needs, and a sort's unused positions.
void simplify(Graph& graph, const PlanOptions& options);

/// Moves element-wise work into the nodes that come before and after it.
void fuse(Graph& graph, const Limits& limits, const PlanOptions& options);

/// Makes one node of products that share a vector.
void join_siblings(Graph& graph, const Limits& limits);

/// Gives each node the form that its kernel takes, with as few and long axes as can be. Starts the
/// plan with them.
Plan write_tasks(Graph& graph);

/// Lays out the plan's memory, by when each temporary is first and last used, and marks the tasks
/// that need not wait for those before them. No part of its arena is over `max_allocation` bytes,
/// unless one temporary is.
void place(const Graph& graph, uint64_t max_allocation, const PlanOptions& options, Plan& plan);

}  // namespace gpud::core::server
