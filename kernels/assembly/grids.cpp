#include "kernels/assembly/grids.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/bytes.hpp"
#include "kernels/assembly/tiles.hpp"
#include "kernels/tasks/code_size.hpp"

namespace gpud::core::kernels {
namespace {

constexpr int64_t warp_size = 32;  // threads whose loads a GPU combines

int default_group_size(const Target& target) {
  return static_cast<int>(std::bit_floor(std::min<uint64_t>(target.max_group_size, 256)));
}

/// Each of a thread's items repeats a map's expression. A GPU needs several even for an activation.
size_t most_unrolled_code(const Target& target) {
  return target.is_software ? max_code_size : 2 * max_code_size;
}

/// A row that is too long for so many to a lane gets more.
int usual_row_items(const Target& target) {
  return target.is_software ? 2 : 16;
}

/// The least power of two that covers `count`, but no more than `most`.
int64_t threads_for(int64_t count, int64_t most) {
  return std::min(static_cast<int64_t>(std::bit_ceil<uint64_t>(count)), most);
}

/// Whether a factor of a Matmul can be loaded in aligned packs.
bool is_aligned(const View& view, const MatmulProblem::Matrix& matrix, size_t row_axis,
                size_t column_axis) {
  return has_aligned_rows(view, matrix.layout.transposed ? row_axis : column_axis);
}

struct GridPlanner {
  const Task& task;
  const Target& target;
  Variant& variant;

  Grid operator()(const Map& map) const {
    if (map.folds()) return plan_rows();
    if (copies_long_16_bit_rows(map)) return plan_realign();
    variant.skeleton = Skeleton::map;
    // Enough loads in flight to keep the memory busy; a long expression hides them by itself.
    const size_t wanted = target.is_software ? 2 : size_of(task.operands[0].dtype) < 4 ? 8 : 4;
    size_t code = 0;
    for (const Step& step : map.steps) code += code_size(step.op);
    variant.items =
        static_cast<int>(std::clamp<size_t>(most_unrolled_code(target) / (code + 1), 1, wanted));
    const int64_t count = element_count(task.shape());
    return {divide_up(count, int64_t{variant.group_size} * variant.items), {count}};
  }

  Grid operator()(const Pick& pick) const {
    variant.skeleton = Skeleton::pick;
    const int64_t count = element_count(task.shape().without_last(1));
    return {divide_up(count, int64_t{variant.group_size}), {count, pick.first}};
  }

  Grid operator()(const Reduce& reduce) const {
    variant.skeleton = Skeleton::reduce;
    variant.items = target.is_software ? 2 : 8;
    variant.reduction = reduce.op;
    // Neighbouring threads should read neighbouring elements: along the axis, or across outputs.
    const auto worthwhile = static_cast<int64_t>(std::bit_floor<uint64_t>(task.shape().back() / 8));
    return in_lanes(last_axis_is_innermost(task.operands[1])
                        ? std::clamp<int64_t>(worthwhile, 1, variant.group_size)
                        : 1);
  }

  Grid operator()(const Matmul& matmul) const {
    const MatmulProblem problem(task);
    if (matmul.is_matvec) return plan_matvec(problem);
    variant.skeleton = Skeleton::matmul;
    if (matmul.kernel != 0 && can_run(numbered_tile(matmul.kernel), problem)) {
      variant.tile = numbered_tile(matmul.kernel);
      variant.along_k = {!problem.a.layout.transposed, problem.b.layout.transposed};
    } else {
      variant.tile = default_tile(problem, target);
    }
    const Tile& tile = variant.tile;
    variant.group_size = tile.threads;
    return {problem.batch * divide_up<int64_t>(problem.m, tile.rows) *
                divide_up<int64_t>(problem.n, tile.columns),
            {problem.accumulate ? 1 : 0}};
  }

  Grid operator()(const Attention& attention) const {
    const Dims& shape = task.shape();
    variant.skeleton = Skeleton::attention;
    variant.tile = numbered_tile(attention.kernel);
    if (2 * shape.back() <= variant.tile.depth) variant.tile.depth /= 2;
    variant.group_size = variant.tile.threads;
    if (!has_threads_for(variant.tile)) {
      fail(ErrorKind::unsupported, "the attention kernel needs groups of ", variant.group_size,
           ", past the ", target.max_group_size, " that the driver allows it");
    }
    const int64_t queries = shape[Attention::query_axis];
    const int64_t keys = shape[Attention::key_axis];
    return {element_count(shape.without_last(3)) * divide_up<int64_t>(queries, variant.tile.rows),
            {std::bit_cast<int32_t>(attention.scale),
             std::clamp(attention.causal_offset.value_or(keys), -queries, keys)}};
  }

  Grid operator()(const Decode& /*decode*/) const {
    variant.skeleton = Skeleton::decode;
    const int64_t threads = element_count(task.shape()) / 8;
    return {divide_up(threads, int64_t{variant.group_size}), {threads}};
  }

  Grid operator()(const BlockProduct& /*product*/) const {
    const Dims& shape = task.shape();
    variant.skeleton = Skeleton::block_product;
    variant.group_size = std::min(variant.group_size, 128);
    variant.items = target.is_software ? 1 : std::min(4, variant.group_size);
    variant.pack = words_per_step(task.operands[1].dtype);
    const int64_t vectors = element_count(shape.without_last(3));
    const int64_t teams = divide_up<int64_t>(shape[shape.size() - 3], variant.items);
    const int64_t steps = shape[shape.size() - 2] * shape.back() / (int64_t{8} * variant.pack);
    // A lane should take a few steps, since the lanes' sums are added one by one.
    const int64_t lanes =
        threads_for(std::max({steps / 4, std::min(steps, warp_size), int64_t{variant.items}}),
                    variant.group_size);
    return {vectors * divide_up(teams, variant.group_size / lanes), {vectors, lanes}};
  }

  /// More share the cost of a block's scales, and fewer keep a warp's loads together. These were
  /// the fastest on an H100.
  int words_per_step(DType dtype) const {
    if (target.is_software) return 1;
    return info(dtype).block_length > 32 ? 4 : 2;
  }

  Grid in_lanes(int64_t lanes) const {
    const int64_t lines = element_count(task.shape().without_last(1));
    return {divide_up(lines, variant.group_size / lanes), {lines, lanes}};
  }

  bool copies_long_16_bit_rows(const Map& map) const {
    const auto has_rows = [](const View& view) {
      return size_of(view.dtype) == 2 && view.strides.back() == 1;
    };
    return map.steps.empty() && task.stored_operands() == 2 && task.shape().back() >= 256 &&
           std::ranges::all_of(task.operands, has_rows);
  }

  Grid plan_realign() const {
    variant.skeleton = Skeleton::realign;
    const int64_t lines = element_count(task.shape().without_last(1));
    const int64_t packs = divide_up<int64_t>(task.shape().back() + 7, 8);
    return {divide_up(lines * packs, int64_t{variant.group_size}), {lines, packs}};
  }

  Grid plan_rows() const {
    const int64_t length = task.shape().back();
    variant.skeleton = Skeleton::rows;
    variant.items = usual_row_items(target);
    while (length > int64_t{variant.items} * variant.group_size) variant.items *= 2;
    return in_lanes(threads_for(divide_up<int64_t>(length, variant.items), variant.group_size));
  }

  bool has_threads_for(const Tile& tile) const {
    return std::cmp_less_equal(tile.threads, target.max_group_size);
  }

  /// The planner aligns a task for its kernel, but a small binding range may cut it anywhere.
  bool can_run(const Tile& tile, const MatmulProblem& problem) const {
    constexpr size_t m = MatmulProblem::m_axis;
    constexpr size_t n = MatmulProblem::n_axis;
    constexpr size_t k = MatmulProblem::k_axis;
    if (!has_threads_for(tile)) return false;
    return tile.engine == Engine::portable ||
           (std::min({problem.m, problem.n, problem.k}) > 1 &&
            is_aligned(task.operands[1], problem.a, m, k) &&
            is_aligned(task.operands[2], problem.b, k, n) &&
            (tile.engine != Engine::group_matrices ||
             has_aligned_rows(task.operands[0], n, result_alignment(problem.c.dtype))));
  }

  Grid plan_matvec(const MatmulProblem& problem) const {
    constexpr size_t k_axis = MatmulProblem::k_axis;
    const bool is_a = problem.n == 1;
    const size_t line_axis = is_a ? MatmulProblem::m_axis : MatmulProblem::n_axis;
    const View& matrix = task.operands[is_a ? 1 : 2];
    const View& vector = task.operands[is_a ? 2 : 1];
    const int64_t lines = task.shape()[line_axis];
    const bool along_k = matrix.strides[k_axis] == 1 || lines == 1;
    const bool packs = accumulator_of(matrix.dtype) == DType::f32 &&
                       has_aligned_rows(matrix, along_k ? k_axis : line_axis) &&
                       (!along_k || has_aligned_rows(vector, k_axis));
    const int64_t pack = packs ? row_alignment / size_of(matrix.dtype) : 1;
    variant.skeleton = Skeleton::matvec;
    variant.matrix_slot = is_a ? 1 : 2;
    variant.along_k = {along_k, along_k};
    variant.pack = static_cast<int>(pack);

    const int64_t size = variant.group_size;
    int64_t teams = 0;
    if (along_k) {
      const int64_t most_lanes = problem.batch * lines < size ? size : std::min(size, warp_size);
      teams = size / threads_for(divide_up(problem.k, 4 * pack), most_lanes);
    } else {
      const int64_t neighbours = threads_for(divide_up(lines, pack), packs ? 4 : warp_size);
      teams = std::max(std::min(neighbours, size), size / threads_for(problem.k, size));
    }
    return {problem.batch * divide_up(lines, along_k ? teams : teams * pack),
            {problem.accumulate ? 1 : 0, size / teams}};
  }
};

}  // namespace

Grid plan_grid(const Task& task, const Target& target, Variant& variant) {
  variant.group_size = default_group_size(target);
  return std::visit(GridPlanner{task, target, variant}, task.kind);
}

int64_t max_row(const Target& target) {
  return int64_t{2} * usual_row_items(target) * default_group_size(target);
}

}  // namespace gpud::core::kernels
