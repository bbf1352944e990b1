#include <cblas.h>

#include "backends/cpu/dot_product.hpp"
#include "backends/cpu/tasks.hpp"
#include "backends/cpu/vectorised.hpp"
#include "backends/interface/device.hpp"
#include "protocol/tensor/scalar.hpp"

namespace gpud::core::cpu {
namespace {

using Matrix = MatmulProblem::Matrix;

template <class T>
T* first_element(const Matrix& matrix, std::byte* memory, int64_t batch) {
  return reinterpret_cast<T*>(memory + matrix.offset) + batch * matrix.batch_stride;
}

template <class T, class Gemm>
void multiply_floats(Gemm gemm, const MatmulProblem& problem, HostMemory memory,
                     ThreadPool& threads) {
  threads.rest();
  const auto transposition = [](const Matrix& matrix) {
    return matrix.layout.transposed ? CblasTrans : CblasNoTrans;
  };
  const auto blas = [](int64_t value) { return static_cast<blasint>(value); };
  for (int64_t batch = 0; batch < problem.batch; ++batch) {
    gemm(CblasRowMajor, transposition(problem.a), transposition(problem.b), blas(problem.m),
         blas(problem.n), blas(problem.k), T{1}, first_element<T>(problem.a, memory[1], batch),
         blas(problem.a.layout.leading), first_element<T>(problem.b, memory[2], batch),
         blas(problem.b.layout.leading), problem.accumulate ? T{1} : T{0},
         first_element<T>(problem.c, memory[0], batch), blas(problem.c.layout.leading));
  }
}

/// BLAS has no integers. Each line of C is a sum of B's rows, or a series of dot products with its
/// columns, whichever reads B in order.
template <class T>
void multiply_integers(const MatmulProblem& problem, HostMemory memory, ThreadPool& threads) {
  const int64_t n = problem.n;
  const int64_t depth = problem.k;
  const BlasLayout a_layout = problem.a.layout;
  const int64_t a_step = a_layout.transposed ? a_layout.leading : 1;
  const int64_t b_leading = problem.b.layout.leading;

  threads.share(problem.batch * problem.m, 2 * n * depth, [&](Items& lines) {
    while (const auto line = lines.next()) {
      const int64_t batch = *line / problem.m;
      const int64_t row = *line % problem.m;
      const T* a = first_element<T>(problem.a, memory[1], batch) +
                   row * (a_layout.transposed ? 1 : a_layout.leading);
      const T* b = first_element<T>(problem.b, memory[2], batch);
      T* c = first_element<T>(problem.c, memory[0], batch) + row * problem.c.layout.leading;
      if (!problem.accumulate) std::fill_n(c, n, 0);
      if (problem.b.layout.transposed) {
        for (int64_t j = 0; j < n; ++j) {
          T total = c[j];
          for (int64_t k = 0; k < depth; ++k) total += a[k * a_step] * b[j * b_leading + k];
          c[j] = total;
        }
      } else {
        for (int64_t k = 0; k < depth; ++k) {
          const T factor = a[k * a_step];
          for (int64_t j = 0; j < n; ++j) c[j] += factor * b[k * b_leading + j];
        }
      }
    }
  });
}

VECTORISED void widen(DType dtype, const uint16_t* bits, int64_t count, float* values) {
  if (dtype == DType::f16) {
    for (int64_t i = 0; i < count; ++i) values[i] = dialect::decode_f16(bits[i]);
  } else {
    for (int64_t i = 0; i < count; ++i) values[i] = dialect::decode_bf16(bits[i]);
  }
}

/// A few rows of 16-bit A, with B's columns along k. Widening B for BLAS would take far longer.
void multiply_thin(const Task& task, HostMemory memory, ThreadPool& threads) {
  const MatmulProblem problem(task);
  const int64_t depth = problem.k;
  const int64_t a_step = task.operands[1].strides[MatmulProblem::m_axis];
  const int64_t b_step = task.operands[2].strides[MatmulProblem::n_axis];
  const int64_t rows = std::min(problem.m, Limits::most_thin_rows);
  const int64_t bands = divide_up(problem.m, rows);
  const auto multiply_columns = [&](int64_t band, int64_t begin, int64_t end) {
    const int64_t batch = band / bands;
    const int64_t first_row = band % bands * rows;
    const int64_t count = std::min(rows, problem.m - first_row);
    const auto* a = first_element<uint16_t>(problem.a, memory[1], batch) + first_row * a_step;
    const auto* b = first_element<uint16_t>(problem.b, memory[2], batch);
    float* c =
        first_element<float>(problem.c, memory[0], batch) + first_row * problem.c.layout.leading;
    std::array<Chunk, Limits::most_thin_rows> vectors;
    Chunk column;
    for (int64_t k = 0; k < depth; k += chunk_length) {
      const int64_t length = std::min(chunk_length, depth - k);
      for (int64_t i = 0; i < count; ++i)
        widen(problem.a.dtype, a + i * a_step + k, length, vectors[i].data());
      for (int64_t j = begin; j < end; ++j) {
        widen(problem.a.dtype, b + j * b_step + k, length, column.data());
        for (int64_t i = 0; i < count; ++i) {
          DotProduct product;
          product.add(vectors[i].data(), column.data(), length);
          float& sum = c[i * problem.c.layout.leading + j];
          sum = k > 0 || problem.accumulate ? sum + product.total() : product.total();
        }
      }
    }
  };
  const int64_t n = problem.n;
  const int64_t strips = divide_up(n, block_length);
  threads.share(problem.batch * bands * strips, block_length * depth, [&](Items& items) {
    while (const auto item = items.next()) {
      const int64_t first = *item % strips * block_length;
      multiply_columns(*item / strips, first, std::min(first + block_length, n));
    }
  });
}

}  // namespace

void run_matmul(const Launch& launch) {
  const auto& [task, memory, before, after, threads] = launch;
  const MatmulProblem problem(task);
  switch (problem.a.dtype) {
    case DType::f32:
      multiply_floats<float>(cblas_sgemm, problem, memory, threads);
      break;
    case DType::f64:
      multiply_floats<double>(cblas_dgemm, problem, memory, threads);
      break;
    case DType::f16:
    case DType::bf16:
      multiply_thin(task, memory, threads);
      break;
    case DType::i32:
      multiply_integers<int32_t>(problem, memory, threads);
      break;
    case DType::i64:
      multiply_integers<int64_t>(problem, memory, threads);
      break;
    default:
      fail(ErrorKind::internal, "a CPU matmul was not widened from ", problem.a.dtype);
  }
}

}  // namespace gpud::core::cpu
