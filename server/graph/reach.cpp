#include "server/graph/reach.hpp"

#include "kernels/tasks/code_size.hpp"

namespace gpud::core::server {
namespace {

/// A row of each is in registers at once.
constexpr size_t most_loads_with_folds = 7;

bool fits_a_formula(const Elementwise& work) {
  std::optional<DType> fold_dtype;
  for (const Step& step : work.steps) {
    if (is_fold(step) && std::exchange(fold_dtype, step.dtype).value_or(step.dtype) != step.dtype)
      return false;
  }
  return work.steps.size() <= max_formula_steps && work.code() <= max_code_size &&
         (!fold_dtype || work.count(Step::Kind::load) <= most_loads_with_folds);
}

Term depth_of(const Node& node) {
  const size_t rank = node.shape.size();
  return node.summed_axes() == 2 ? node.shape[rank - 2] * node.shape[rank - 1] : node.shape.back();
}

bool reaches_along_sums(const Node& node, const Limits& limits) {
  const size_t last = node.shape.size() - 1;
  bool reaches = true;
  const auto check = [&](const Operand& operand) {
    const Term stride = is_quantized(operand.dtype()) ? Term() : operand.view.strides[last];
    reaches = reaches && depth_of(node) <= longest_run(operand.dtype(), stride, limits);
  };
  node.for_each_input(check);
  node.for_each_output(check);
  return reaches;
}

/// Whether each operand of the formulas reaches so far along the last axis.
bool reaches_through_chunk(const Node& node, int64_t results, const Limits& limits) {
  const auto reaches = [&](const Operand& operand) {
    return operand.storage == no_storage || reaches_along_last(operand.view, results, limits);
  };
  return std::ranges::all_of(node.before.operands, reaches) &&
         std::ranges::all_of(node.after.operands, reaches);
}

/// Whether the last two axes, a BlockProduct's blocks and their values, step as one would.
bool has_one_k(const Operand& operand) {
  const size_t last = operand.rank() - 1;
  const Layout& view = operand.view;
  return view.shape[last - 1] == 1 ||
         view.strides[last - 1] == view.strides[last] * view.shape[last];
}

bool can_stage(const Node& node, const Limits& limits) {
  const auto* matvec = std::get_if<Matvec>(&node.kind);
  if (matvec != nullptr && accumulator_of(matvec->dtype) != DType::f32) return false;
  if (matvec == nullptr && !std::ranges::all_of(node.before.operands, has_one_k)) return false;
  const bool is_fast = matvec == nullptr && std::get<BlockProduct>(node.kind).is_fast;
  // Rounding needs subgroups, whose threads exchange 32 bits at a time.
  if (is_fast && size_of(fold_dtype(node.before.steps).value_or(DType::f32)) > 4) return false;
  return depth_of(node) <= std::max(limits.max_staged, is_fast ? limits.max_rounded : 0);
}

bool has_whole_sums(const Node& node, const Limits& limits) {
  return depth_of(node) <= longest_whole_depth(limits) && reaches_along_sums(node, limits);
}

/// Then slices along k can add to its output.
bool stores_plain_sums(const Node& node, const Matvec& matvec) {
  return node.after.steps.size() == 2 && accumulator_of(matvec.dtype) == matvec.dtype;
}

/// The operands that a node's launch is given memory for, without its siblings'.
size_t stored_operand_count(const Node& node) {
  const bool repeats_output = node.has_own_output() && node.after.store_to(node.own[0]) != nullptr;
  const bool reads_codebooks = std::ranges::any_of(node.own, has_codebook, &Operand::dtype);
  return node.own.size() + (reads_codebooks ? 1 : 0) + node.before.count(Step::Kind::load) +
         node.after.count(Step::Kind::load) + node.after.count(Step::Kind::store) -
         (repeats_output ? 1 : 0);
}

}  // namespace

Term longest_run(DType dtype, Term stride, const Limits& limits) {
  if (stride == 0) return max_task_elements;
  const auto usable = static_cast<int64_t>(max_span(dtype, limits) / 2);
  return max(usable / size_of(dtype) / abs(stride), 1);
}

bool reaches_along(const Layout& view, size_t axis, const Limits& limits) {
  return view.shape[axis] <= longest_run(view.dtype, view.strides[axis], limits);
}

bool reaches_along_last(const Layout& view, int64_t count, const Limits& limits) {
  return min(view.shape.back(), count) <= longest_run(view.dtype, view.strides.back(), limits);
}

int64_t longest_dense_run(const Limits& limits) {
  return std::min(longest_run(DType::i32, 1, limits).pinned(),
                  longest_run(DType::i64, 1, limits).pinned());
}

int64_t longest_whole_depth(const Limits& limits) {
  // However small the result, a step along k keeps a device as long as so many flops would.
  constexpr double least_flops_per_depth = 1 << 16;
  const auto timely =
      static_cast<int64_t>(slice_seconds * limits.rates.flops / least_flops_per_depth);
  return std::min(std::max<int64_t>(timely, 4096), limits.max_depth);
}

bool is_staged(const Node& node) {
  if (!node.has_vector()) return false;
  if (node.before.steps.size() > 1 || node.before.steps[0].kind != Step::Kind::load) return true;
  const Layout& vector = node.before.operands[0].view;
  return node.is<BlockProduct>() &&
         (vector.dtype != DType::f32 || !has_one_k(node.before.operands[0]) ||
          !has_aligned_rows(vector, vector.rank() - 1));
}

Slots::Slots(const Node& node)
    : axes(node.shape.size()),
      stored(stored_operand_count(node)),
      counters(node.before.count(Step::Kind::count) + node.after.count(Step::Kind::count)),
      constants(node.before.constants.size() + node.after.constants.size()) {}

void Slots::add_sibling(const Node& sibling) {
  stored += stored_operand_count(sibling) - sibling.before.count(Step::Kind::load);
  counters += sibling.after.count(Step::Kind::count);
  constants += sibling.after.constants.size();
}

bool Slots::fit(const Limits& limits) const {
  return stored <= limits.max_operands && stored + counters <= most_operands(axes) &&
         constants <= max_task_constants;
}

bool fits_a_kernel(const Node& node, const Limits& limits) {
  return Slots(node).fit(limits) && fits_a_formula(node.before) && fits_a_formula(node.after);
}

bool can_launch(const Node& node, const Limits& limits) {
  if (!fits_a_kernel(node, limits)) return false;
  if (node.is<Map>()) return !node.after.folds() || reaches_along_sums(node, limits);
  if (node.after.folds()) return false;
  if (node.is<Reduce>()) return !node.before.folds() && reaches_along_sums(node, limits);
  if (const auto* scan = std::get_if<Scan>(&node.kind))
    return !node.before.folds() && reaches_through_chunk(node, scan->chunk, limits);
  if (const auto* rank = std::get_if<Rank>(&node.kind))
    return rank->merges() || reaches_through_chunk(node, rank->keep, limits);
  if (is_staged(node)) return can_stage(node, limits) && has_whole_sums(node, limits);
  if (const auto* matvec = std::get_if<Matvec>(&node.kind))
    return stores_plain_sums(node, *matvec) || has_whole_sums(node, limits);
  return !node.is<Matmul>() || node.is_bare() || (node.takes_after && has_whole_sums(node, limits));
}

}  // namespace gpud::core::server
