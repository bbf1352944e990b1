#pragma once

#include <functional>

#include "kernels/tasks/task.hpp"

namespace gpud::core {

/// What a device spends on a task, beyond what the task's shape says.
struct Effort {
  double products = 0;       // multiply-adds, with those on padding; 0 if the shape tells
  double setup_seconds = 0;  // to start its threads, or each of its matrices
  double idleness = 1;  // how many times over it could run at once on cores that it leaves idle
  double speedup = 1;   // of its products, over those of an f32 matmul
  double stagings = 1;  // how many times a staged vector is worked out
};

/// How fast a class of device is, for sizing turns and slices. Rates are never measured, because
/// slices decide the order of sums and results must not depend on timing.
struct Rates {
  double flops = 0;  // a second, in an f32 matmul
  double bytes = 0;  // a second, to and from memory
  double steps = 0;  // a second, of an expression of f32 additions
  double f64_slowdown = 2;

  /// It may be empty. It is given only Matmuls with one batch axis.
  std::function<Effort(const Task&)> effort;
};

}  // namespace gpud::core
