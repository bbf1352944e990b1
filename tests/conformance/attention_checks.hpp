#pragma once

// Attention as models use it. These suit the portable kernel and the tuned ones alike.

#include "conformance/checks.hpp"

namespace gpud::test {

/// Causal attention of many queries, with heads of several widths.
void check_head_widths(Rig& rig, DType dtype);

/// Each kind of mask, with rows and runs of keys that it hides wholly.
void check_masks(Rig& rig, DType dtype);

/// Values so large that their sum overflows, though their mean does not.
void check_huge_values(Rig& rig, DType dtype);

/// What llama.cpp asks for: f32 queries, a masked cache of that type, `fast`, and a result in order
/// of tokens. Some queries are far past the range of f16.
void check_cached(Rig& rig, DType cache, int64_t queries, int64_t keys, int64_t features = 128);

void check_caps_and_sinks(Rig& rig, DType dtype);

}  // namespace gpud::test
