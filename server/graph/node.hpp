#pragma once

#include <span>
#include <vector>

#include "server/graph/elementwise.hpp"

namespace gpud::core::server {

/// A position in Graph::calls.
using CallId = uint32_t;

/// One launch to be: a Task whose operands are a graph's. They have the node's shape, as there.
///
/// | Kind                 | `own`                   | `before`         |
/// | -------------------- | ----------------------- | ---------------- |
/// | Map                  |                         |                  |
/// | Reduce               |                         | what is folded   |
/// | Scan                 | any carries             | what is summed   |
/// | Rank                 | values, any positions   |                  |
/// | Pick                 | the indices, any report |                  |
/// | Tally                | the indices, the terms  |                  |
/// | Matvec, BlockProduct | the matrix              | the vector       |
/// | Decode               | the blocks              |                  |
/// | Matmul, Attention    | the output, the inputs  |                  |
/// | BlockMatmul          | the matrix, the vectors |                  |
/// | Blend                | the stripes             |                  |
/// | Window               | the images, any weights |                  |
/// | UserKernel           | its tensors             |                  |
///
/// A product that `chooses` its matrix has the indices too, last.
///
/// `after` stores the results. In a Matmul or Attention it stores to the own output too, until that
/// is of no more use. A UserKernel has no `after`, and reads even the tensors that it writes.
struct Node {
  decltype(Task::kind) kind;
  Extents shape;
  std::vector<Operand> own;
  Elementwise before, after;
  std::vector<Term> own_constants;  // of a UserKernel

  /// A scatter, which may leave an element of its output as it was.
  bool may_skip = false;

  bool chooses = false;
  bool takes_after = false;      // whether a Matmul's kernel can do more than store its result
  int64_t output_alignment = 1;  // the bytes that an own output may be moved by

  std::vector<CallId> calls;  // that it does the work of, in order
  std::vector<Node> siblings;
  bool is_chained = false;

  template <class Kind>
  bool is() const {
    return std::holds_alternative<Kind>(kind);
  }

  bool has_own_output() const { return is<Matmul>() || is<Attention>(); }
  bool has_report() const { return is<Pick>() && std::get<Pick>(kind).reports; }
  bool has_vector() const { return is<Matvec>() || is<BlockProduct>(); }

  /// Whether `after` only stores the result to the own output.
  bool is_bare() const {
    return has_own_output() && after.steps.size() == 2 && after.store_to(own[0]) != nullptr;
  }

  /// How many of the last axes have a meaning to the kind. The others may be split and merged.
  size_t fixed_axes() const {
    if (is<Map>()) return after.folds() ? 1 : 0;
    if (is<Reduce>() || is<Scan>() || is<Rank>() || is<Pick>() || is<Blend>()) return 1;
    if (is<Matvec>() || is<Decode>()) return 2;
    if (is<Tally>()) return Tally::fixed_axes;
    if (is<BlockMatmul>()) return 4;
    return is<BlockProduct>() ? 3 : shape.size();
  }

  /// How many of the last axes a fold, or the sum of a product, runs along.
  size_t summed_axes() const { return is<BlockProduct>() || is<BlockMatmul>() ? 2 : 1; }

  std::span<const Operand> own_inputs() const {
    return std::span(own)
        .first(own.size() - (has_report() ? 1 : 0))
        .subspan(has_own_output() ? 1 : 0);
  }

  template <class Visitor>
  void for_each_input(const Visitor& visit) const {
    for (const Operand& input : own_inputs()) visit(input);
    before.for_each(Step::Kind::load, visit);
    after.for_each(Step::Kind::load, visit);
    for (const Node& sibling : siblings) sibling.for_each_input(visit);
  }

  /// An own output may come twice.
  template <class Visitor>
  void for_each_output(const Visitor& visit) const {
    if (has_own_output()) visit(own[0]);
    if (has_report()) visit(own.back());
    if (const auto* kernel = std::get_if<UserKernel>(&kind)) {
      for (size_t slot = 0; slot < own.size(); ++slot) {
        if (kernel->code->writes(slot)) visit(own[slot]);
      }
    }
    after.for_each(Step::Kind::store, visit);
    for (const Node& sibling : siblings) sibling.for_each_output(visit);
  }

  /// Counters too, but not the siblings'.
  template <class Visitor>
  void for_each_operand(const Visitor& visit) {
    for (auto* operands : {&own, &before.operands, &after.operands})
      std::ranges::for_each(*operands, visit);
  }

  void add_calls_of(const Node& other) {
    for (const CallId call : other.calls) {
      const auto place = std::ranges::lower_bound(calls, call);
      if (place == calls.end() || *place != call) calls.insert(place, call);
    }
  }
};

}  // namespace gpud::core::server
