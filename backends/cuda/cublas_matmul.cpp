// cuBLASLt is column-major, so a row-major C = A B is computed as its transpose, B' A': the first
// operand is B.

#include "backends/cuda/cublas_matmul.hpp"

#include <bit>

#include "base/bytes.hpp"

namespace gpud::core::cuda {
namespace {

using Matrix = MatmulProblem::Matrix;

constexpr size_t workspace_size = 32 * mebibyte;  // what NVIDIA recommends for Hopper
constexpr size_t max_cached_plans = 4096;

/// With less than this free, cuBLASLt may have had no room to load its kernels.
constexpr size_t room_for_kernels = 256 * mebibyte;

/// cuBLASLt loads kernels as it needs them, and has no status of its own for lacking room to.
bool lacked_memory(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_ALLOC_FAILED) return true;
  const bool is_vague = status == CUBLAS_STATUS_NOT_INITIALIZED ||
                        status == CUBLAS_STATUS_EXECUTION_FAILED ||
                        status == CUBLAS_STATUS_INTERNAL_ERROR;
  size_t free = 0;
  size_t total = 0;
  return is_vague && cuMemGetInfo(&free, &total) == CUDA_SUCCESS && free < room_for_kernels;
}

void check_cublas(cublasStatus_t status, const char* doing) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  if (status != CUBLAS_STATUS_ALLOC_FAILED) check(sticky_error(), doing);
  fail(lacked_memory(status) ? ErrorKind::out_of_memory : ErrorKind::internal,
       "cuBLASLt failed while ", doing, ": status ", static_cast<int>(status));
}

cudaDataType data_type(DType dtype) {
  switch (dtype) {
    case DType::f16:
      return CUDA_R_16F;
    case DType::bf16:
      return CUDA_R_16BF;
    case DType::f64:
      return CUDA_R_64F;
    default:
      return CUDA_R_32F;
  }
}

/// Of every matrix in the batch. The heuristic assumes 256 bytes unless it is told.
uint32_t alignment_of(const Matrix& matrix) {
  const auto batch_step = static_cast<uint64_t>(matrix.batch_stride * size_of(matrix.dtype));
  return 1U << std::countr_zero(matrix.offset | batch_step | binding_alignment);
}

template <class Setter, class Object, class Attribute, class Value>
void set(Setter setter, Object object, Attribute attribute, Value value) {
  check_cublas(setter(object, attribute, &value, sizeof value), "describing a matmul");
}

void* pointer(CUdeviceptr address) {
  return std::bit_cast<void*>(address);
}

}  // namespace

bool is_for_cublas(const Task& task) {
  const auto* matmul = std::get_if<Matmul>(&task.kind);
  return matmul != nullptr && !matmul->is_portable &&
         info(task.operands[0].dtype).category == Category::floating;
}

CublasMatmul::CublasMatmul() : workspace_(workspace_size) {
  cublasLtHandle_t handle = nullptr;
  check_cublas(cublasLtCreate(&handle), "starting");
  handle_.reset(handle);
}

CublasMatmul::Key CublasMatmul::key_of(const MatmulProblem& problem) {
  Key key{problem.batch, problem.m, problem.n, problem.k};
  size_t next = 4;
  for (const Matrix& matrix : {problem.a, problem.b, problem.c}) {
    key[next++] = static_cast<int64_t>(matrix.dtype);
    key[next++] = alignment_of(matrix);
    key[next++] = matrix.batch_stride;
    key[next++] = matrix.layout.leading;
    key[next++] = matrix.layout.transposed ? 1 : 0;
  }
  return key;
}

CublasMatmul::Layout CublasMatmul::layout_of(const Matrix& matrix, int64_t rows, int64_t columns,
                                             int64_t batch) {
  if (!matrix.layout.transposed) std::swap(rows, columns);
  cublasLtMatrixLayout_t handle = nullptr;
  check_cublas(cublasLtMatrixLayoutCreate(&handle, data_type(matrix.dtype), rows, columns,
                                          matrix.layout.leading),
               "describing a matrix");
  Layout layout(handle);
  set(cublasLtMatrixLayoutSetAttribute, handle, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT,
      static_cast<int32_t>(batch));
  set(cublasLtMatrixLayoutSetAttribute, handle, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
      matrix.batch_stride);
  return layout;
}

CublasMatmul::Plan CublasMatmul::make_plan(const MatmulProblem& problem) const {
  const DType accumulator = accumulator_of(problem.a.dtype);
  cublasLtMatmulDesc_t operation = nullptr;
  check_cublas(cublasLtMatmulDescCreate(
                   &operation, accumulator == DType::f64 ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F,
                   data_type(accumulator)),
               "describing a matmul");
  Plan plan;
  plan.operation.reset(operation);
  plan.first = layout_of(problem.b, problem.k, problem.n, problem.batch);
  plan.second = layout_of(problem.a, problem.m, problem.k, problem.batch);
  plan.result = layout_of(problem.c, problem.m, problem.n, problem.batch);

  const auto transpose = [&](cublasLtMatmulDescAttributes_t which, const Matrix& matrix) {
    set(cublasLtMatmulDescSetAttribute, operation, which,
        int32_t{matrix.layout.transposed ? CUBLAS_OP_T : CUBLAS_OP_N});
  };
  transpose(CUBLASLT_MATMUL_DESC_TRANSA, problem.b);
  transpose(CUBLASLT_MATMUL_DESC_TRANSB, problem.a);

  cublasLtMatmulPreference_t preference = nullptr;
  check_cublas(cublasLtMatmulPreferenceCreate(&preference), "describing a matmul");
  const Owned<cublasLtMatmulPreference_t, cublasLtMatmulPreferenceDestroy> owner(preference);
  const auto prefer = [&](cublasLtMatmulPreferenceAttributes_t which, auto value) {
    set(cublasLtMatmulPreferenceSetAttribute, preference, which, value);
  };
  prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, uint64_t{workspace_size});
  // The other schemes add partial sums in the output's type.
  prefer(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
         uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
  prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, alignment_of(problem.b));
  prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, alignment_of(problem.a));
  prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, alignment_of(problem.c));
  prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, alignment_of(problem.c));

  cublasLtMatmulHeuristicResult_t best{};
  int found = 0;
  const cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(
      handle_.get(), operation, plan.first.get(), plan.second.get(), plan.result.get(),
      plan.result.get(), preference, 1, &best, &found);
  if (status != CUBLAS_STATUS_NOT_SUPPORTED) check_cublas(status, "choosing an algorithm");
  if (found > 0) plan.algorithm = best.algo;
  return plan;
}

bool CublasMatmul::may_take(const Task& task) const {
  if (!is_for_cublas(task)) return false;
  const auto found = plans_.find(key_of(MatmulProblem(task)));
  return found == plans_.end() || found->second.algorithm;
}

std::optional<CublasMatmul::Algorithm> CublasMatmul::known_algorithm(const Task& task) const {
  const auto found = plans_.find(key_of(MatmulProblem(task)));
  if (found == plans_.end()) return std::nullopt;
  const auto& algorithm = found->second.algorithm;
  return algorithm ? std::optional(std::bit_cast<Algorithm>(*algorithm)) : std::nullopt;
}

bool CublasMatmul::run(const Task& task, std::span<Memory* const> memory, CUstream stream) {
  if (!is_for_cublas(task)) return false;
  const MatmulProblem problem(task);
  const Key key = key_of(problem);
  auto found = plans_.find(key);
  if (found == plans_.end()) {
    if (plans_.size() >= max_cached_plans) plans_.clear();
    found = plans_.emplace(key, make_plan(problem)).first;
  }
  const Plan& plan = found->second;
  if (!plan.algorithm) return false;

  static constexpr std::array<float, 2> floats{0, 1};
  static constexpr std::array<double, 2> doubles{0, 1};
  const auto scale = [&](bool one) -> const void* {
    if (problem.a.dtype == DType::f64) return &doubles[one ? 1 : 0];
    return &floats[one ? 1 : 0];
  };
  void* c = pointer(start_of(*memory[0]) + problem.c.offset);
  check_cublas(
      cublasLtMatmul(handle_.get(), plan.operation.get(), scale(true),
                     pointer(start_of(*memory[2]) + problem.b.offset), plan.first.get(),
                     pointer(start_of(*memory[1]) + problem.a.offset), plan.second.get(),
                     scale(problem.accumulate), c, plan.result.get(), c, plan.result.get(),
                     &*plan.algorithm, pointer(workspace_.start()), workspace_size, stream),
      "multiplying");
  return true;
}

}  // namespace gpud::core::cuda
