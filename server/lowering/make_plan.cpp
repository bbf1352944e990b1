#include "server/lowering/make_plan.hpp"

#include "server/lowering/decompose.hpp"

namespace gpud::core::server {

Plan make_plan(Graph& graph, const Limits& limits, uint64_t max_allocation,
               const PlanOptions& options, const Undecided& undecided) {
  find_undefined_bytes(graph);
  separate_buffers(graph);
  decompose(graph, limits, undecided);
  simplify(graph, options);
  fuse(graph, limits, options);
  if (options.fuses) join_siblings(graph, limits);
  Plan plan = write_tasks(graph);
  place(graph, max_allocation, options, plan);
  return plan;
}

}  // namespace gpud::core::server
