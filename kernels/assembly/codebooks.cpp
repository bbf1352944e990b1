#include "kernels/assembly/codebooks.hpp"

#include <algorithm>

namespace gpud::core::kernels {
namespace codebooks {

using uint = uint32_t;
#define CONSTANT constexpr
#define USES_ALL
#include "protocol/codebooks/codebooks.inc"

#define GPUD_ROW(name)               \
  Codebook {                         \
    #name "_entries", name##_entries \
  }
constexpr std::array all{GPUD_ROW(iq1),   GPUD_ROW(iq2_xxs), GPUD_ROW(iq2_xs),
                         GPUD_ROW(iq2_s), GPUD_ROW(iq3_xxs), GPUD_ROW(iq3_s)};
#undef GPUD_ROW

}  // namespace codebooks

std::span<const Codebook> all_codebooks() {
  return codebooks::all;
}

bool reads_codebooks(const Variant& variant) {
  return std::ranges::any_of(
      variant.dtypes, [](DType dtype) { return dtype >= DType::iq1_s && dtype <= DType::iq3_s; });
}

}  // namespace gpud::core::kernels
