// Highway compiles this file once for each instruction set, and with it the *-inl.hpp files.

#include "backends/cpu/simd/kernels.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "base/bytes.hpp"
#include "base/error.hpp"
#include "protocol/codebooks/codebooks.hpp"

// Other sets would add to the build's time and little to the speed, or have vectors that arrays
// cannot hold. The bit after NEON's is NEON without AES, which only newer Highways name.
#define HWY_DISABLED_TARGETS \
  (~(HWY_AVX3 | HWY_AVX2 | HWY_SSSE3 | HWY_NEON | (HWY_NEON << 1) | HWY_SCALAR))
#define HWY_BROKEN_EMU128 1  // so the last resort is HWY_SCALAR, with any compiler

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
// Each uses those above it.
// clang-format off
#include "backends/cpu/simd/lanes-inl.hpp"
#include "backends/cpu/simd/byte_products-inl.hpp"
#include "backends/cpu/simd/dialect-inl.hpp"
#include "backends/cpu/simd/formats-inl.hpp"
#include "backends/cpu/simd/block_products-inl.hpp"
#include "backends/cpu/simd/rounding-inl.hpp"
#include "backends/cpu/simd/half_products-inl.hpp"
// clang-format on

namespace gpud::core::cpu::simd::HWY_NAMESPACE {

const Kernels* target_kernels() {
  static const Kernels own{.instruction_set = hwy::TargetName(HWY_TARGET),
                           .multiply_blocks = multiply_blocks<float>,
                           .multiply_blocks_by_rounded = multiply_blocks<RoundedPart>,
                           .round_vector = round_vector,
                           .multiply_rows = multiply_halves<RowProduct>,
                           .multiply_columns = multiply_halves<ColumnProduct>};
  return &own;
}

}  // namespace gpud::core::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gpud::core::cpu::simd {

HWY_EXPORT(target_kernels);

const Kernels& kernels() {
  return *HWY_DYNAMIC_DISPATCH(target_kernels)();
}

}  // namespace gpud::core::cpu::simd
#endif
