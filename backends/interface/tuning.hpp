#pragma once

// The jobs that have several kernels, and which of them a session uses.

#include <array>
#include <compare>
#include <map>
#include <string>

#include "kernels/tasks/task.hpp"

namespace gpud::core {

struct Workload {
  enum class Kind : uint8_t { small_matmul, large_matmul, attention };

  Kind kind;
  DType dtype;

  auto operator<=>(const Workload&) const = default;
};

/// Those with the most to gain come first, since tuning may run out of time.
constexpr std::array<Workload, 8> workloads{{{Workload::Kind::large_matmul, DType::f16},
                                             {Workload::Kind::small_matmul, DType::f16},
                                             {Workload::Kind::attention, DType::f16},
                                             {Workload::Kind::large_matmul, DType::f32},
                                             {Workload::Kind::small_matmul, DType::f32},
                                             {Workload::Kind::large_matmul, DType::bf16},
                                             {Workload::Kind::small_matmul, DType::bf16},
                                             {Workload::Kind::attention, DType::bf16}}};

/// Which operands of a kernel need aligned rows. One that asks for any takes no epilogue.
enum class Alignment : uint8_t { none, inputs, all, all_and_lengths };

/// A kernel for a workload. As it starts, it is the device's default.
struct Candidate {
  std::string name;
  KernelNumber number = 0;
  Alignment alignment = Alignment::none;
  bool uses_matrix_units = false;
  bool is_portable = false;  // as in Matmul
};

/// A workload that is absent gets the default.
using Tuning = std::map<Workload, Candidate>;

}  // namespace gpud::core
