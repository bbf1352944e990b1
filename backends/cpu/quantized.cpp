#include "backends/cpu/dot_product.hpp"
#include "backends/cpu/tasks.hpp"
#include "backends/cpu/vectorised.hpp"
#include "protocol/tensor/scalar.hpp"

namespace gpud::core::cpu {
namespace {

using dialect::decode_f16, dialect::uint;

#define UNIT(at, i)                                      \
  uint32_t {                                             \
    load_unaligned<uint16_t>(block + ptrdiff_t{2} * (i)) \
  }
#define WORD(at, i) load_unaligned<uint32_t>(block + ptrdiff_t{2} * (i))
#define ALIGNED_WORD WORD
#define PACKED_WORD(at, i, word) WORD(at, (i) + 2 * (word))
#include "protocol/tensor/blocks.inc"

constexpr int run_length = 16;  // values that share a scale

/// Blocks taken apart. Unpacking is scalar work and scaling is not, so each has a loop of its own.
struct Unpacked {
  std::array<uint8_t, chunk_length> codes;
  std::array<float, chunk_length / run_length> scales, biases;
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

/// For at most a chunk.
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

/// The operand's element at the `position`th place of its first `axes` axes.
std::byte* locate(const Task& task, HostMemory memory, size_t slot, int64_t position, size_t axes) {
  const View& view = task.operands[slot];
  int64_t index = 0;
  for (size_t axis = axes; axis-- > 0; position /= view.shape[axis])
    index += position % view.shape[axis] * view.strides[axis];
  return memory[slot] + view.offset + index * size_of(view.dtype);
}

}  // namespace

void run_decode(const Task& task, HostMemory memory, ThreadPool& threads) {
  const Dims& shape = task.shape();
  const size_t outer = shape.size() - 2;
  const View& output = task.operands[0];
  const int64_t length = shape.back();
  const int64_t block_step = task.operands[1].strides[outer];
  const int64_t block_size = size_of(task.operands[1].dtype);
  const bool are_neighbours =
      block_step == 1 && output.strides[outer] == length * output.strides.back();
  const int64_t at_once = are_neighbours ? chunk_length / length : 1;
  const int64_t chunks = divide_up(shape[outer], at_once);
  const Decoder decode = decoder_of(task.operands[1].dtype);
  const auto decode_chunks = [&]<class S>(S, int64_t begin, int64_t end) {
    constexpr int64_t size = sizeof(typename S::Bits);
    const int64_t step = output.strides.back() * size;
    const bool is_direct = output.dtype == DType::f32 && step == size;
    Chunk values;
    for (int64_t chunk = begin; chunk < end; ++chunk) {
      const int64_t block = chunk % chunks * at_once;
      const int64_t count = std::min(at_once, shape[outer] - block);
      std::byte* to =
          locate(task, memory, 0, chunk / chunks, outer) + block * output.strides[outer] * size;
      decode(locate(task, memory, 1, chunk / chunks, outer) + block * block_step * block_size,
             count, is_direct ? reinterpret_cast<float*>(to) : values.data());
      for (int64_t e = 0; !is_direct && e < count * length; ++e)
        S::store(to + e * step, S::from(values[e]));
    }
  };
  threads.for_ranges(element_count(shape.without_last(2)) * chunks,
                     std::min(at_once, shape[outer]) * length, [&](int64_t begin, int64_t end) {
                       visit_dtype(output.dtype,
                                   [&](auto type) { decode_chunks(type, begin, end); });
                     });
}

void run_block_product(const Task& task, HostMemory memory, ThreadPool& threads) {
  const Dims& shape = task.shape();
  const size_t outer = shape.size() - 2;
  const DType dtype = task.operands[1].dtype;
  const int64_t length = shape.back();
  const int64_t depth = shape[outer] * length;
  const int64_t chunk_size = chunk_length / length * size_of(dtype);
  const Decoder decode = decoder_of(dtype);
  threads.for_ranges(element_count(shape.without_last(2)), depth, [&](int64_t begin, int64_t end) {
    Chunk values;
    for (int64_t row = begin; row < end; ++row) {
      const std::byte* blocks = locate(task, memory, 1, row, outer);
      const auto* x = reinterpret_cast<const float*>(locate(task, memory, 2, row, outer));
      DotProduct product;
      for (int64_t k = 0; k < depth; k += chunk_length, blocks += chunk_size) {
        const int64_t count = std::min(chunk_length, depth - k);
        decode(blocks, count / length, values.data());
        product.add(values.data(), x + k, count);
      }
      store_unaligned(locate(task, memory, 0, row, outer), product.total());
    }
  });
}

}  // namespace gpud::core::cpu
