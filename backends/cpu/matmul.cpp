#include <cblas.h>

#include "backends/cpu/tasks.hpp"
#include "base/error.hpp"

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
