#include "backends/cpu/evaluator.hpp"
#include "backends/cpu/vectorised.hpp"
#include "protocol/codebooks/codebooks.hpp"
#include "protocol/tensor/scalar.hpp"

namespace gpud::core::cpu {
namespace {

using dialect::decode_f16, dialect::same_bits, dialect::uint;

#define UNIT(at, i)                                      \
  uint32_t {                                             \
    load_unaligned<uint16_t>(block + ptrdiff_t{2} * (i)) \
  }
#define WORD(at, i, word) load_unaligned<uint32_t>(block + ptrdiff_t{2} * ((i) + 2 * (word)))
#define ALIGNED_WORD(at, i) WORD(at, i, 0)
#define PACKED_WORD WORD
#define FIRST_BYTE(at) std::to_integer<uint32_t>(*block)
#define FOUR_BYTES(at, i) load_unaligned<uint32_t>(block + (i))
#define CODEBOOK_WORD(book, index) codebooks.book[index]
#define UNROLL
// Each uses those above it.
// clang-format off
#include "protocol/tensor/blocks.inc"
#include "protocol/tensor/small_blocks.inc"
#include "protocol/tensor/coded_blocks.inc"
// clang-format on

constexpr int run_length = 16;  // values that share a scale

/// Blocks taken apart. Unpacking is scalar work and scaling is not, so each has a loop of its own.
struct Unpacked {
  std::array<uint8_t, block_length> codes;
  std::array<float, block_length / run_length> scales, biases;
};

template <int zero>
[[gnu::always_inline]] inline void scale_codes(const Unpacked& parts, int64_t count,
                                               float* values) {
  for (int64_t run = 0; run < count / run_length; ++run) {
    std::array<float, run_length> scaled;
    for (int e = 0; e < run_length; ++e)
      scaled[e] = parts.scales[run] * static_cast<float>(parts.codes[run * run_length + e] - zero);
    for (int e = 0; e < run_length; ++e)
      values[run * run_length + e] = zero == 0 ? scaled[e] + parts.biases[run] : scaled[e];
  }
}

/// For a chunk, which is at most block_length values.
using Decoder = void (*)(const std::byte* block, int64_t count, float* values);

// clang-format off
#define GPUD_ROW(name, length, size)                                                      \
  VECTORISED void decode_##name(const std::byte* __restrict block, int64_t count, float* values) { \
    Unpacked parts;                                                                       \
    for (int64_t start = 0; start < count * (length); start += (length), block += (size)) { \
      _Pragma("GCC unroll 64") for (int step = 0; step < (length) / 4; ++step) {          \
        const int j = step / 2 * 4;                                                       \
        const int high = step % 2;                                                        \
        const int64_t first = start + FIRST_VALUE(name##_apart, j, high);                 \
        store_unaligned<uint32_t>(&parts.codes[first], name##_codes(0, j, 0, high));      \
        if (j % run_length != 0) continue;                                                \
        parts.scales[static_cast<size_t>(first) / run_length] = name##_scale(0, j, high); \
        parts.biases[static_cast<size_t>(first) / run_length] = name##_bias(0, j, high);  \
      }                                                                                   \
    }                                                                                     \
    scale_codes<name##_zero>(parts, count * (length), values);                            \
  }
// clang-format on
GPUD_QUANTIZED_DTYPES(GPUD_ROW)
#undef GPUD_ROW

Decoder decoder_of(DType dtype) {
#define GPUD_ROW(name, ...) decode_##name,
  constexpr std::array decoders{GPUD_QUANTIZED_DTYPES(GPUD_ROW)};
#undef GPUD_ROW
  return decoders.at(static_cast<size_t>(dtype) - static_cast<size_t>(DType::q4_0));
}

/// Whether a chunk's values are evenly spaced in every operand, though it has several blocks.
bool has_joined_blocks(const Task& task) {
  const size_t blocks = task.shape().size() - 2;
  for (size_t slot = 0; const View& view : task.operands) {
    if (view.strides[blocks] != (slot++ == 1 ? 1 : view.shape.back() * view.strides.back()))
      return false;
  }
  return true;
}

}  // namespace

void run_decode(const Launch& launch) {
  const Task& task = launch.task;
  const Dims& shape = task.shape();
  const size_t outer = shape.size() - 2;
  const View& output = task.operands[0];
  const DType dtype = task.operands[1].dtype;
  const int64_t length = shape.back();
  const int64_t at_once = has_joined_blocks(task) ? block_length / length : 1;
  const int64_t chunks = divide_up(shape[outer], at_once);
  const bool is_direct = only_stores(task.after, Step::Kind::result) &&
                         output.dtype == DType::f32 && output.strides.back() == 1;
  const Decoder decode = decoder_of(dtype);
  const auto decode_chunks = [&](Items& items) {
    Evaluator after(launch, block_length);
    Block values;
    while (const auto chunk = items.next()) {
      const int64_t block = *chunk % chunks * at_once;
      const int64_t count = std::min(at_once, shape[outer] - block);
      const Places places =
          places_at(task, launch.memory, *chunk / chunks * shape[outer] + block, outer + 1);
      decode(places[1].run(dtype).first, count,
             is_direct ? reinterpret_cast<float*>(places[0].run(DType::f32).first) : values.floats);
      if (!is_direct)
        after.evaluate(along_last_axis(task, places), count * length, DType::f32, &values);
    }
  };
  launch.threads.share(element_count(shape.without_last(2)) * chunks,
                       std::min(at_once, shape[outer]) * length * (launch.after.cost + 2),
                       decode_chunks);
}

}  // namespace gpud::core::cpu
