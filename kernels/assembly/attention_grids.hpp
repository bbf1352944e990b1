#pragma once

// As plan_grid(), for attention and the blending of its stripes.

#include "kernels/assembly/grids.hpp"

namespace gpud::core::kernels {

/// The portable kernel needs groups of so many threads, one for each eight of the widest features.
constexpr uint64_t least_attention_threads = max_attention_features / 8;

Grid plan_attention(const Task& task, const Target& target, Variant& variant);
Grid plan_blend(const Task& task, const Target& target, Variant& variant);

}  // namespace gpud::core::kernels
