#pragma once

// The kernels that a session uses for each workload.

#include <array>
#include <map>
#include <string>

#include "kernels/tasks/task.hpp"
#include "kernels/tasks/workload.hpp"

namespace gpud::core {

/// Those with the most to gain come first, since tuning may run out of time.
constexpr std::array<Workload, 10> workloads{{{Workload::Kind::attention, DType::f16},
                                              {Workload::Kind::block_matmul, DType::f16},
                                              {Workload::Kind::large_matmul, DType::f16},
                                              {Workload::Kind::small_matmul, DType::f16},
                                              {Workload::Kind::convolution, DType::f16},
                                              {Workload::Kind::large_matmul, DType::f32},
                                              {Workload::Kind::small_matmul, DType::f32},
                                              {Workload::Kind::large_matmul, DType::bf16},
                                              {Workload::Kind::small_matmul, DType::bf16},
                                              {Workload::Kind::attention, DType::bf16}}};

/// Which operands of a kernel need aligned rows. One that asks for any takes no epilogue.
enum class Alignment : uint8_t { none, inputs, all, all_and_lengths };

/// A kernel for a workload. `Candidate{}` is the device's default.
struct Candidate {
  std::string name;
  KernelNumber number = 0;
  Alignment alignment = Alignment::none;
  bool uses_matrix_units = false;
  bool is_portable = false;  // as in Matmul

  /// The results that one group computes, or 0 for a library that spreads its work itself.
  int64_t tile_rows = 0, tile_columns = 0;
  int64_t least_columns = 0;  // that its tiles are narrowed to, if cores would be idle
};

/// A workload that is absent gets the default.
using Tuning = std::map<Workload, Candidate>;

}  // namespace gpud::core
