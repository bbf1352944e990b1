#pragma once

#include <deque>

#include "server/lowering/make_plan.hpp"

namespace gpud::test {

/// A graph that is written by hand, for a typical GPU that is not there.
struct GraphSketch {
  using Operand = core::server::Operand;

  /// It has room for so many buffers, whose storages come first.
  explicit GraphSketch(core::server::Words arguments = {}, int buffers = 16)
      : numbers(std::move(arguments)) {
    while (buffers-- > 0) graph.add_given(core::size_limit);
  }

  /// The whole of the next buffer.
  Operand given(const core::server::Extents& shape, core::DType dtype = core::DType::f32) {
    return {buffers_used++, core::contiguous_view(dtype, shape)};
  }

  Operand call(core::Op op, std::vector<core::server::Argument> inputs,
               const std::optional<Operand>& output = std::nullopt, core::Attributes named = {}) {
    return graph.add_call(op, std::move(inputs), output, attributes.emplace_back(std::move(named)));
  }

  static core::Attributes as(core::DType dtype) {
    return {{{core::AttributeKey::dtype, {static_cast<int64_t>(dtype)}}}};
  }

  core::server::Plan planned() { return make_plan(graph, limits, info.max_allocation, {}); }

  core::DeviceInfo info{.max_allocation = core::gibibyte, .dtypes = core::DTypeSet::all()};
  core::Limits limits{.folds_epilogues = true,
                      .has_matvec = true,
                      .max_staged = 8192,
                      .max_rounded = 16384,
                      .max_siblings = 2,
                      .max_row = 8192,
                      .rates = {.flops = 1e13, .bytes = 1e12, .steps = 1e12}};
  core::server::Words numbers;
  core::server::Graph graph{info, numbers};
  std::deque<core::Attributes> attributes;
  uint32_t buffers_used = 0;
};

}  // namespace gpud::test
