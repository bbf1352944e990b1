// Quantized rows times vectors. Each lane sums a row of its own, from first value to last.

namespace gpud::core::cpu::simd::HWY_NAMESPACE {

/// Values that share a scale and a bias.
template <int length>
struct Span {
  // GCC would not compile an implicit one for the vectors' target, which fails on Arm.
  HWY_INLINE Span() {}  // NOLINT(modernize-use-equals-default)

  Words codes[length / 4];
  Floats scale, bias;
};

/// The span that starts at `value` in each block.
template <class F>
HWY_INLINE Span<F::span> span_at(const typename F::Loaded& blocks, int value) {
  Span<F::span> span;
  UNROLLED for (int i = 0; i < F::span / 4; ++i) span.codes[i] = F::codes(blocks, value + 4 * i);
  span.scale = F::scale(blocks, value);
  if constexpr (F::zero == 0) span.bias = F::bias(blocks, value);
  return span;
}

// Each add_span() adds the products of a span that starts at `k` in the rows.

/// Works out each value as decoding does, so infinities and cancellation are those of f32.
template <class F>
HWY_INLINE void add_span(const Span<F::span>& span, std::span<const float* const> vectors, size_t k,
                         Floats* totals) {
  constexpr int at_once = 8;
  for (int first = 0; first < F::span; first += at_once) {
    Floats values[at_once];
    UNROLLED for (int i = 0; i < at_once; ++i) {
      const Words shifted = hn::ShiftRightSame(span.codes[first / 4 + i / 4], i % 4 * 8);
      const Ints code = hn::BitCast(ints, hn::And(shifted, hn::Set(words, 0xff)));
      if constexpr (F::zero == 0) {  // the product is exact, so fusing it changes nothing
        values[i] = hn::MulAdd(span.scale, hn::ConvertTo(floats, code), span.bias);
      } else {
        values[i] = span.scale * hn::ConvertTo(floats, code - hn::Set(ints, F::zero));
      }
    }
    for (size_t v = 0; v < vectors.size(); ++v) {
      const float* x = vectors[v] + k + first;
      Floats sum = values[0] * hn::Set(floats, x[0]);
      UNROLLED for (int i = 1; i < at_once; ++i) sum =
          hn::MulAdd(values[i], hn::Set(floats, x[i]), sum);
      totals[v] += sum;
    }
  }
}

template <class F>
HWY_INLINE void add_span(const Span<F::span> span, std::span<const RoundedPart* const> vectors,
                         size_t k, Floats* totals) {
  constexpr int length = RoundedPart::length;
  const size_t within = F::span == length ? 0 : k % length;
  for (size_t v = 0; v < vectors.size(); ++v) {
    const RoundedPart& x = vectors[v][k / length];
    const Ints dot = dot_of_bytes<F::bits, F::span / 4>(span.codes, &x.codes[within]);
    const Floats of_codes = hn::ConvertTo(floats, dot) * hn::Set(floats, x.scale);
    const Floats sum = hn::Set(floats, F::span == length ? x.sum : x.half_sums[within / F::span]);
    if constexpr (F::zero == 0) {
      totals[v] += hn::MulAdd(span.scale, of_codes, span.bias * sum);
    } else {
      totals[v] =
          hn::MulAdd(span.scale, hn::NegMulAdd(hn::Set(floats, F::zero), sum, of_codes), totals[v]);
    }
  }
}

template <class F>
HWY_NOINLINE void unpack(const std::byte* const* rows, int64_t offset, Span<F::span>* spans) {
  const typename F::Loaded blocks(rows, offset);
  UNROLLED for (int i = 0; i < F::length / F::span; ++i) spans[i] = span_at<F>(blocks, i * F::span);
}

// Each add_block() adds the products of the blocks at `offset`, which start at `k` in the rows.

template <class F, class Element>
HWY_INLINE void add_block(const std::byte* const* rows, int64_t offset,
                          std::span<const Element* const> vectors, int64_t k, Floats* totals) {
  Span<F::span> spans[F::length / F::span];
  unpack<F>(rows, offset, spans);
  for (const auto& span : spans) {
    add_span<F>(span, vectors, k, totals);
    k += F::span;
  }
}

/// For one rounded vector, storing plain spans would take as long as using them.
template <class F>
HWY_INLINE void add_block(const std::byte* const* rows, int64_t offset,
                          std::span<const RoundedPart* const, 1> vector, int64_t k, Floats* total) {
  const typename F::Loaded blocks(rows, offset);
  const RoundedPart* parts = vector[0] + k / RoundedPart::length;
  UNROLLED for (int value = 0; value < F::length; value += F::span)
      add_span<F>(span_at<F>(blocks, value), {&parts, 1}, value, total);
}

template <class F, class Vectors>
HWY_NOINLINE void multiply_bands(const Matrix& matrix, Vectors vectors, float* const* sums) {
  constexpr int64_t group_length = 256;  // of values that are summed before they join the others
  constexpr int64_t group_size = group_length / F::length * F::size;
  for (int64_t first = 0; first < matrix.rows; first += lanes) {
    const auto rows = starts_of_rows<lanes>(matrix, first);
    for (int64_t k = 0, offset = 0; k < matrix.depth;) {
      // So many short streams defeat the processor's own prefetching.
      for (int line = 0; line < lanes * group_size; line += cache_line)
        prefetch(rows[0], lanes * (matrix.stride + offset) + line);

      Floats totals[std::min(Vectors::extent, most_vectors)];
      for (size_t v = 0; v < vectors.size(); ++v) totals[v] = hn::Zero(floats);
      const int64_t end = std::min(k + group_length, matrix.depth);
      for (; k < end; k += F::length, offset += F::size)
        add_block<F>(rows.data(), offset, vectors, k, totals);
      for (size_t v = 0; v < vectors.size(); ++v)
        hn::StoreU(hn::LoadU(floats, sums[v] + first) + totals[v], floats, sums[v] + first);
    }
  }
}

template <class F, class Element>
void multiply_format(const Matrix& matrix, std::span<const Element* const> vectors,
                     float* const* sums) {
  if constexpr (std::is_same_v<Element, RoundedPart> && F::is_plain && HWY_TARGET != HWY_SCALAR) {
    if (vectors.size() == 1) return multiply_bands<F>(matrix, vectors.template first<1>(), sums);
  }
  multiply_bands<F>(matrix, vectors, sums);
}

template <class Element>
void multiply_blocks(const Matrix& matrix, std::span<const Element* const> vectors,
                     float* const* sums) {
  switch (matrix.dtype) {
#define GPUD_ROW(name, ...) \
  case DType::name:         \
    return multiply_format<Format<DType::name>>(matrix, vectors, sums);
    GPUD_QUANTIZED_DTYPES(GPUD_ROW)
#undef GPUD_ROW
    default:
      fail(ErrorKind::internal, matrix.dtype, " has no blocks");
  }
}

}  // namespace gpud::core::cpu::simd::HWY_NAMESPACE
