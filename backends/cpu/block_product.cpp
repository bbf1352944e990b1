#include <utility>

#include "backends/cpu/bands.hpp"
#include "backends/cpu/evaluator.hpp"

namespace gpud::core::cpu {
namespace {

bool is_fast(const Task& task) {
  return std::get<BlockProduct>(task.kind).is_fast;
}

/// One thread's share of a BlockProduct. Each thread rounds the vectors for itself, which takes no
/// longer than waiting for another to do it.
class BlockMultiplier {
 public:
  BlockMultiplier(const Launch& launch, int64_t vectors_of_a_matrix)
      : launch_(launch),
        row_axis_(launch.task.shape().size() - 3),
        vectors_of_a_matrix_(vectors_of_a_matrix),
        depth_(launch.task.shape()[row_axis_ + 1] * launch.task.shape().back()),
        after_(launch, std::min(block_length, launch.task.shape()[row_axis_])) {}

  void multiply(const Band& band) {
    const Task& task = launch_.task;
    const int64_t first_vector = band.matrix * vectors_of_a_matrix_ + band.first_vector;
    const auto count = static_cast<size_t>(band.vectors);
    std::array<Places, simd::most_vectors> places;
    Vectors<float> vectors{};
    for (size_t v = 0; v < count; ++v) {
      const int64_t first_row = (first_vector + static_cast<int64_t>(v)) * task.shape()[row_axis_];
      places[v] = places_at(task, launch_.memory, first_row + band.first_row, row_axis_ + 1);
      vectors[v] = reinterpret_cast<const float*>(places[v][2].run(DType::f32).first);
    }
    if (task.choice_slot != 0) {
      const auto choice =
          load_unaligned<int32_t>(places[0][task.choice_slot].run(DType::i32).first);
      places[0][1].first += choice * task.operands[1].strides.back();
    }
    const Run rows = places[0][1].run(task.operands[1].dtype);
    const simd::Matrix matrix{rows.dtype, rows.first, band.rows, depth_,
                              rows.stride * size_of(rows.dtype)};
    if (is_fast(task) && round(vectors, count)) {
      kernels_.multiply_blocks_by_rounded(matrix, {rounded_.data(), count}, sums_.start(band));
    } else {
      kernels_.multiply_blocks(matrix, {vectors.data(), count}, sums_.start(band));
    }
    for (int64_t v = 0; v < band.vectors; ++v)
      after_.evaluate(places[v], band.rows, DType::f32, &sums_[v]);
  }

 private:
  template <class Element>
  using Vectors = std::array<const Element*, simd::most_vectors>;

  /// False if one of them does not bear rounding.
  bool round(const Vectors<float>& vectors, size_t count) {
    if (std::exchange(last_given_, vectors) == vectors) return is_rounded_;
    thread_local std::vector<simd::RoundedPart> parts;
    const size_t length = depth_ / simd::RoundedPart::length;
    if (parts.size() < count * length) parts.resize(count * length);
    is_rounded_ = true;
    for (size_t v = 0; is_rounded_ && v < count; ++v) {
      rounded_[v] = &parts[v * length];
      is_rounded_ = kernels_.round_vector(vectors[v], depth_, &parts[v * length]);
    }
    return is_rounded_;
  }

  const Launch& launch_;
  const simd::Kernels& kernels_ = simd::kernels();
  size_t row_axis_;
  int64_t vectors_of_a_matrix_, depth_;
  Evaluator after_;
  BandSums sums_;
  Vectors<float> last_given_{};
  Vectors<simd::RoundedPart> rounded_{};
  bool is_rounded_ = false;
};

}  // namespace

void run_block_product(const Launch& launch) {
  const Task& task = launch.task;
  const Dims& shape = task.shape();
  const size_t row_axis = shape.size() - 3;
  const auto is_shared = [&](size_t slot) {
    return task.operands[slot].strides[row_axis - 1] == 0;
  };
  const bool shares_matrix = is_shared(1) && (task.choice_slot == 0 || is_shared(task.choice_slot));
  const int64_t vectors = shares_matrix ? shape[row_axis - 1] : 1;
  const int64_t value_cost = is_fast(task) ? 1 : 3;
  const BandGrid grid(element_count(shape.without_last(3)) / vectors, vectors, shape[row_axis],
                      shape[row_axis + 1] * shape.back() * value_cost + launch.after.cost);
  launch.threads.share(grid.count(), grid.cost(), [&](Items& bands) {
    BlockMultiplier multiplier(launch, vectors);
    while (const auto band = bands.next()) multiplier.multiply(grid[*band]);
  });
}

}  // namespace gpud::core::cpu
