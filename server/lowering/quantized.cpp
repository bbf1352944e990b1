// Ops that decode quantized blocks.

#include "kernels/tasks/axes.hpp"
#include "server/lowering/lowerings.hpp"

namespace gpud::core::server {
namespace {

/// For more vectors, decoding the weight once for a matmul is quicker than decoding it for each.
constexpr int64_t most_vectors = 8;

constexpr int64_t values_per_piece = int64_t{1} << 24;

void decode(Planner& planner, const Operand& output, const Operand& blocks) {
  const int64_t length = info(blocks.dtype()).block_length;
  Task task{Decode{},
            {split_axis(output.view, output.rank() - 1, blocks.shape().back(), length),
             insert_axis(blocks.view, blocks.rank(), length)}};
  task.after = storing_result(output.dtype());
  simplify_axes(task.operands, 0, 2);
  planner.push(std::move(task), {output, blocks});
}

/// Each row of x meets each row of the weight. All three have one batch shape.
struct Factors {
  Operand output, x, weight;

  size_t last() const { return output.rank() - 1; }

  void multiply_in_kernel(Planner& planner) const {
    const int64_t vectors = x.shape()[last() - 1];
    const int64_t rows = output.shape().back();
    const int64_t blocks = weight.shape().back();
    const int64_t length = info(weight.dtype()).block_length;
    const auto with_rows = [&](const Operand& given, DType dtype, bool has_them) {
      if (given.dtype() == dtype && has_them) return given;
      const Operand distinct = given.with(without_repeated_matrices(given.view));
      const Operand copy = planner.temporary(dtype, distinct.shape());
      planner.assign(copy, distinct);
      return copy.broadcast(given.shape());
    };
    const std::vector operands{
        output, with_rows(weight, weight.dtype(), blocks == 1 || weight.view.strides.back() == 1),
        with_rows(x, DType::f32, has_aligned_rows(x.view, last()))};
    Task task{BlockProduct{},
              {output.expanded(last() + 1, blocks).expanded(last() + 2, length).view,
               operands[1].expanded(last() - 1, vectors).expanded(last() + 2, length).view,
               operands[2].expanded(last(), rows).split(last() + 1, blocks, length).view}};
    task.after = storing_result(output.dtype());
    simplify_axes(task.operands, 0, 3);
    if (task.shape().size() == 3) {
      for (View& view : task.operands) view = insert_axis(view, 0);
    }
    planner.push(std::move(task), operands);
  }

  void multiply_in_pieces(Planner& planner) const {
    const Operand vectors = x.dtype() == DType::f32 ? x : planner.copy_of(x, DType::f32);
    const Operand distinct = weight.with(without_repeated_matrices(weight.view));
    const int64_t rows = output.shape().back();
    const int64_t matrices = element_count(distinct.shape().without_last(2));
    const int64_t step = std::max<int64_t>(values_per_piece / matrices / x.shape().back(), 1);
    planner.repeat(divide_up(rows, step), [=, whole = *this, &planner](int64_t piece) {
      const int64_t count = std::min(step, rows - piece * step);
      const Operand blocks = distinct.part(whole.last() - 1, piece * step, count);
      Dims shape = blocks.shape();
      shape[whole.last()] = vectors.shape().back();
      const Operand values = planner.temporary(DType::f32, shape);
      decode(planner, values, blocks);
      const Operand part = whole.output.part(whole.last(), piece * step, count);
      planner.assign(part, Expression(Product{vectors, values.with(transposed(values.view)),
                                              DType::f32, DType::f32, part.shape()}));
    });
  }
};

}  // namespace

void plan_dequantize(Planner& planner, const Call& call) {
  const Operand& blocks = call.tensor(0);
  decode(planner, call.output, blocks.rank() == 0 ? blocks.expanded(0) : blocks);
}

void plan_quantized_matmul(Planner& planner, const Call& call) {
  const bool is_vector = call.tensor(0).rank() == 1;
  const Operand output = is_vector ? call.output.expanded(call.output.rank() - 1) : call.output;
  const auto batched = [&](const Operand& given, int64_t rows) {
    Dims shape = output.shape().without_last(2);
    shape.push_back(rows);
    shape.push_back(given.shape().back());
    return given.broadcast(shape);
  };
  const int64_t vectors = output.shape()[output.rank() - 2];
  const Factors factors{output, batched(call.tensor(0), vectors),
                        batched(call.tensor(1), output.shape().back())};
  const int64_t depth = factors.x.shape().back();
  const Limits& limits = planner.limits();
  if (depth == 0) {
    planner.assign(output, {false, DType::f32});
  } else if (vectors <= most_vectors &&
             depth <= std::min(limits.max_depth, longest_run(DType::f32, 1, limits))) {
    factors.multiply_in_kernel(planner);
  } else {
    factors.multiply_in_pieces(planner);
  }
}

}  // namespace gpud::core::server
