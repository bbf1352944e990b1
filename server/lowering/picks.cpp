#include "server/lowering/picks.hpp"

namespace gpud::core::server {
namespace {

/// The operands have one shape, except that `indices` lacks the last axis.
void pick(Builder& builder, const Operand& output, const Operand& source, const Indices& indices,
          bool may_skip) {
  const size_t last = indices.rank();
  if (source.view.empty()) return;
  if (is_quantized(output.dtype())) {
    const Operand units = output.as_units(last);
    pick(builder, units, source.as_units(last), indices.with_new_last_axis(units.shape()[last]),
         may_skip);
    return;
  }
  Node node{.kind = indices.kind,
            .own = indices.with_new_last_axis(source.shape()[last]).operands,
            .may_skip = may_skip};
  node.after.store(output, node.after.load(source));
  builder.add(std::move(node));
}

/// So that they repeat along the output's axes after those that they make, from `axis` on.
Indices spread(Indices indices, size_t axis, const Operand& output) {
  while (axis + indices.rank() < output.rank()) indices = indices.with_new_last_axis(1);
  return indices;
}

}  // namespace

Indices Indices::broadcast(const Extents& shape) const {
  Indices result = *this;
  for (Operand& operand : result.operands) operand = operand.broadcast(shape);
  return result;
}

Indices Indices::with_new_last_axis(Term extent) const {
  Indices result = *this;
  for (Operand& operand : result.operands) operand = operand.expanded(rank(), extent);
  return result;
}

void gather(Builder& builder, const Operand& output, const Operand& choices,
            const Indices& indices) {
  const Operand repeated = output.expanded(output.rank(), choices.shape().back());
  pick(builder, repeated, choices.broadcast(repeated.shape()), indices.broadcast(output.shape()),
       false);
}

void gather(Builder& builder, const Operand& output, const Expression& choices,
            const Operand& indices) {
  const size_t last = output.rank();
  const Operand repeated = output.expanded(last, choices.shape().back());
  Node node{.kind = Pick{},
            .own = {indices.broadcast(output.shape()).expanded(last, choices.shape().back())}};
  Expression::Written written;
  node.after.store(repeated,
                   choices.to(output.dtype()).write(node.after, repeated.shape(), written));
  builder.add(std::move(node));
}

void take_into(Builder& builder, const Operand& output, const Operand& x, size_t axis,
               const Indices& indices) {
  Operand choices = x.with_axis_last(axis);
  for (size_t i = 0; i < indices.rank(); ++i) choices = choices.expanded(axis);
  gather(builder, output, choices, spread(indices, axis, output));
}

void scatter(Builder& builder, const Operand& output, size_t axis, const Operand& indices,
             const Operand& source, Pick kind) {
  pick(builder, output.with_axis_last(axis).expanded(axis, indices.shape()[0]),
       source.expanded(source.rank(), output.shape()[axis]),
       spread({kind, {indices}}, axis, output).broadcast(source.shape()), true);
}

}  // namespace gpud::core::server
