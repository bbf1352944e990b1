#include <numeric>

#include "backends/cpu/tasks.hpp"
#include "backends/cpu/vectorised.hpp"
#include "protocol/scalar.hpp"

namespace gpud::core::cpu {
namespace {

using dialect::decode_f16;

#define UNIT(at)                                          \
  uint32_t {                                              \
    load_unaligned<uint16_t>(block + ptrdiff_t{2} * (at)) \
  }
#define WORD(at) load_unaligned<uint32_t>(block + ptrdiff_t{2} * (at))
#define ALIGNED_WORD WORD
#include "protocol/blocks.inc"

constexpr int run_length = 16;  // values that share a scale

/// Whole blocks of any format, which stay in the first cache.
constexpr int64_t chunk_length = 1024;
using Chunk = std::array<float, chunk_length>;

template <int zero>
inline void decode_run(const std::array<uint32_t, 4>& words, float scale, float bias,
                       float* values) {
  const auto codes = load_unaligned<std::array<uint8_t, run_length>>(words.data());
#pragma GCC unroll 1  // or it is not vectorised
  for (int e = 0; e < run_length; ++e) {
    const float value = scale * static_cast<float>(codes[e] - zero);
    values[e] = zero == 0 ? value + bias : value;
  }
}

using Decoder = void (*)(const std::byte* block, int64_t count, float* values);

// clang-format off
#define GPUD_ROW(name, length, size)                                                            \
  VECTORISED void decode_##name(const std::byte* block, int64_t count, float* values) {         \
    for (; count > 0; --count, block += (size), values += (length)) {                           \
      for (int j = 0; j < (length) / 2; j += run_length) {                                      \
        for (int high = 0; high < 2; ++high) {                                                  \
          decode_run<name##_zero>({name##_codes(0, j, high), name##_codes(0, j + 4, high),      \
                                   name##_codes(0, j + 8, high), name##_codes(0, j + 12, high)}, \
                                  name##_scale(0, j, high), name##_bias(0, j, high),            \
                                  values + FIRST_VALUE(name##_apart, j, high));                 \
        }                                                                                       \
      }                                                                                         \
    }                                                                                           \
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

/// So many running sums, whatever the processor's vectors hold, so that the bits are the same.
using Sums = std::array<float, 32>;

VECTORISED void add_products(Sums& sums, const float* a, const float* b, int64_t count) {
  Sums own = sums;
  for (int64_t i = 0; i < count; i += std::ssize(own)) {
    for (size_t e = 0; e < own.size(); ++e) own[e] += a[i + e] * b[i + e];
  }
  sums = own;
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
  const int64_t block_step = task.operands[1].strides[outer] * size_of(task.operands[1].dtype);
  const Decoder decode = decoder_of(task.operands[1].dtype);
  const auto decode_rows = [&]<class S>(S, int64_t begin, int64_t end) {
    constexpr int64_t size = sizeof(typename S::Bits);
    const int64_t step = output.strides.back() * size;
    Chunk values;
    for (int64_t row = begin; row < end; ++row) {
      const std::byte* from = locate(task, memory, 1, row, outer);
      std::byte* to = locate(task, memory, 0, row, outer);
      for (int64_t block = 0; block < shape[outer]; ++block) {
        decode(from + block * block_step, 1, values.data());
        std::byte* first = to + block * output.strides[outer] * size;
        for (int64_t e = 0; e < length; ++e) S::store(first + e * step, S::from(values[e]));
      }
    }
  };
  threads.for_ranges(element_count(shape.without_last(2)), shape[outer] * length,
                     [&](int64_t begin, int64_t end) {
                       visit_dtype(output.dtype, [&](auto type) { decode_rows(type, begin, end); });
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
      Sums sums{};
      for (int64_t k = 0; k < depth; k += chunk_length, blocks += chunk_size) {
        const int64_t count = std::min(chunk_length, depth - k);
        decode(blocks, count / length, values.data());
        add_products(sums, values.data(), x + k, count);
      }
      store_unaligned(locate(task, memory, 0, row, outer),
                      std::accumulate(sums.begin(), sums.end(), 0.0F));
    }
  });
}

}  // namespace gpud::core::cpu
