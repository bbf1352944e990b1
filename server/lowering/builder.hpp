#pragma once

#include <unordered_map>

#include "backends/interface/device.hpp"
#include "server/graph/graph.hpp"
#include "server/lowering/expression.hpp"
#include "server/lowering/undecided.hpp"

namespace gpud::core::server {

/// Adds one call's nodes to a graph. The lowerings are written with these methods, and need not
/// mind temporaries that a later pass can fuse away.
class Builder {
 public:
  Builder(Graph& graph, const Limits& limits, const Undecided& undecided);

  void begin(CallId call) { call_ = call; }

  const Limits& limits() const { return limits_; }

  /// The session may have to wait for the answer, so ask only if a tuned kernel could serve.
  const Candidate& kernel_for(Workload workload) const;

  /// Room for a dense view.
  Operand temporary(const Layout& dense);
  Operand temporary(DType dtype, const Extents& shape) {
    return temporary(contiguous_view(dtype, shape));
  }

  /// Row-major, with each row padded so that it is aligned.
  Operand aligned_temporary(DType dtype, const Extents& shape);

  /// Converts and broadcasts to the output, which the expression's operands may overlap in any way.
  void assign(const Operand& output, const Expression& value);
  void zero(const Operand& output) { assign(output, {false, output.dtype()}); }

  /// In one node if that fits. The outputs have one shape, and overlap none of the operands.
  void assign_together(const std::vector<std::pair<Operand, Expression>>& assignments);

  /// In a contiguous temporary.
  Operand store(const Expression& value);

  /// A dense copy; axes that were broadcast stay so.
  Operand copy_of(const Operand& input, DType dtype);

  /// A row-major copy of each distinct matrix, with aligned rows if that is asked.
  Operand copy_of_matrices(const Operand& input, DType dtype, bool aligns);

  /// Copies only if it must.
  Operand reshaped(const Operand& input, const Extents& shape);

  /// A vector that the host works out, and that is kept with the plan. The recipe is all that the
  /// entries depend on, besides the op and the other arguments here.
  Operand table(DType dtype, int64_t length, Words recipe,
                const std::function<Number(int64_t)>& entry);

  /// Has the host check so many of the call's indices, as in IndexCheck. Gives the room that they
  /// must be written to.
  Operand report(DType dtype, const Extents& shape, Term extent);

  /// About how many this call may have. The calls of one op, as in a model's layers, share a total.
  int64_t most_pieces() const;

  /// Calls `lower` with 0, 1, 2, ..., for the pieces of a long op.
  void for_pieces(int64_t count, const std::function<void(int64_t)>& lower);

  /// The node's shape is that of its operands.
  void add(Node node);

 private:
  static Node map_of(const std::vector<std::pair<Operand, Expression>>& assignments);

  /// The same value, with as many parts stored as it takes to fit one kernel.
  Expression fitted(const Expression& value, const Extents& shape);
  bool fits(const Expression& value, const Extents& shape) const;

  Graph& graph_;
  const Limits& limits_;
  const Undecided& undecided_;
  CallId call_ = 0;
  bool is_in_piece_ = false;
  std::map<Op, int64_t> calls_by_op_;
  std::map<Words, StorageId> tables_;  // by their recipes
  uint64_t table_bytes_ = 0;
};

}  // namespace gpud::core::server
