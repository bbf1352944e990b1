#pragma once

#include "kernels/assembly/grids.hpp"

namespace gpud::core::kernels {

Grid plan_window(const Task& task, const Target& target, Variant& variant);

}  // namespace gpud::core::kernels
