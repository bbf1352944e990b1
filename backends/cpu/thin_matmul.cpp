#include "backends/cpu/bands.hpp"
#include "backends/cpu/tasks.hpp"

namespace gpud::core::cpu {
namespace {

/// An operand of a Matmul, with its strides in bytes.
struct Strided {
  Strided(const Launch& launch, size_t slot)
      : view(launch.task.operands[slot]), memory(launch.memory[slot]) {}

  int64_t stride(size_t axis) const { return view.strides[axis] * size_of(view.dtype); }

  std::byte* at(int64_t batch, size_t axis, int64_t index) const {
    return memory + view.offset + batch * stride(MatmulProblem::batch_axis) + index * stride(axis);
  }

  const View& view;
  std::byte* memory;
};

/// Either factor may be the 16-bit matrix. The other's rows or columns are the vectors.
class ThinProduct {
 public:
  explicit ThinProduct(const Launch& launch)
      : is_a_the_matrix_(launch.task.operands[1].dtype != DType::f32),
        row_axis_(is_a_the_matrix_ ? MatmulProblem::m_axis : MatmulProblem::n_axis),
        vector_axis_(is_a_the_matrix_ ? MatmulProblem::n_axis : MatmulProblem::m_axis),
        output_(launch, 0),
        matrix_(launch, is_a_the_matrix_ ? 1 : 2),
        vectors_(launch, is_a_the_matrix_ ? 2 : 1),
        depth_(launch.task.shape()[MatmulProblem::k_axis]),
        has_rows_(matrix_.view.strides[MatmulProblem::k_axis] == 1 || depth_ == 1),
        accumulates_(std::get<Matmul>(launch.task.kind).accumulate) {}

  BandGrid grid() const {
    constexpr int64_t least_column = 256;  // shorter pieces stream badly
    const Dims& shape = output_.view.shape;
    return {shape[MatmulProblem::batch_axis], shape[vector_axis_], shape[row_axis_], depth_,
            has_rows_ ? 1 : least_column};
  }

  void multiply(const Band& band, BandSums& sums) const {
    std::array<const float*, simd::most_vectors> vectors;
    for (int64_t v = 0; v < band.vectors; ++v) {
      vectors[v] =
          reinterpret_cast<float*>(vectors_.at(band.matrix, vector_axis_, band.first_vector + v));
    }
    const simd::Matrix matrix{matrix_.view.dtype,
                              matrix_.at(band.matrix, row_axis_, band.first_row), band.rows, depth_,
                              matrix_.stride(has_rows_ ? row_axis_ : MatmulProblem::k_axis)};
    const auto kernel = has_rows_ ? kernels_.multiply_rows : kernels_.multiply_columns;
    kernel(matrix, std::span(vectors).first(band.vectors), sums.start(band));

    const int64_t stride = output_.view.strides[row_axis_];
    for (int64_t v = 0; v < band.vectors; ++v) {
      auto* results =
          reinterpret_cast<float*>(output_.at(band.matrix, vector_axis_, band.first_vector + v));
      for (int64_t row = 0; row < band.rows; ++row) {
        float& result = results[(band.first_row + row) * stride];
        result = accumulates_ ? result + sums[v].floats[row] : sums[v].floats[row];
      }
    }
  }

 private:
  const simd::Kernels& kernels_ = simd::kernels();
  bool is_a_the_matrix_;
  size_t row_axis_, vector_axis_;
  Strided output_, matrix_, vectors_;
  int64_t depth_;
  bool has_rows_;  // or else it is stored by columns
  bool accumulates_;
};

}  // namespace

void run_thin_matmul(const Launch& launch) {
  const ThinProduct product(launch);
  const BandGrid grid = product.grid();
  launch.threads.share(grid.count(), grid.cost(), [&](Items& bands) {
    BandSums sums;
    while (const auto band = bands.next()) product.multiply(grid[*band], sums);
  });
}

}  // namespace gpud::core::cpu
