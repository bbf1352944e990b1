// f16 and bf16 matrices times f32 vectors. Each class adds the products of one tile of the matrix
// with `count` vectors, whose sums fit the registers.

namespace gpud::core::cpu::simd::HWY_NAMESPACE {

/// The first `count` elements, and then zeros.
template <class D>
HWY_INLINE hn::Vec<D> load_first(D d, const void* elements, int64_t count) {
  using Element = hn::TFromD<D>;
  if (count >= lanes) return hn::LoadU(d, static_cast<const Element*>(elements));
  Element padded[lanes] = {};
  for (int64_t i = 0; i < count; ++i) padded[i] = static_cast<const Element*>(elements)[i];
  return hn::LoadU(d, padded);
}

/// The lanes run along the rows.
template <DType dtype>
struct RowProduct {
  static constexpr int height = 4, depth = 4096, most_at_once = 2;

  template <int count>
  static HWY_INLINE void add_lanes(const std::byte* const* rows, const float* const* vectors,
                                   int64_t k, int64_t length, Floats (&totals)[count][height]) {
    Floats x[count];
    UNROLLED for (int v = 0; v < count; ++v) x[v] = load_first(floats, vectors[v] + k, length);
    UNROLLED for (int row = 0; row < height; ++row) {
      const Floats values = widen<dtype>(load_first(halves, rows[row] + 2 * k, length));
      UNROLLED for (int v = 0; v < count; ++v) totals[v][row] =
          hn::MulAdd(values, x[v], totals[v][row]);
    }
  }

  template <int count>
  static HWY_INLINE void add_tile(const Matrix& matrix, int64_t first, int64_t k, int64_t end,
                                  const float* const* vectors, float* const* sums) {
    const auto rows = starts_of_rows<height>(matrix, first);
    const int64_t ahead = (matrix.depth < 512 ? 4 : 1) * height * matrix.stride;
    Floats totals[count][height];
    UNROLLED for (int i = 0; i < count * height; ++i) totals[i / height][i % height] =
        hn::Zero(floats);
    for (; k + lanes <= end; k += lanes) {
      if (2 * k % cache_line == 0) {
        UNROLLED for (const std::byte* row : rows) prefetch(row, ahead + 2 * k);
      }
      add_lanes(rows.data(), vectors, k, lanes, totals);
    }
    if (k < end) add_lanes(rows.data(), vectors, k, end - k, totals);
    UNROLLED for (int v = 0; v < count; ++v) add_totals(totals[v], sums[v] + first);
  }
};

/// The lanes run along the columns, so each has a row.
template <DType dtype>
struct ColumnProduct {
  static constexpr int height = band_rows, depth = 16, most_at_once = 4;
  static constexpr int pieces = height / lanes;

  template <int count>
  static HWY_INLINE void add_column(const std::byte* column, int64_t rows,
                                    const float* const* vectors, int64_t k,
                                    Floats (&totals)[count][pieces]) {
    UNROLLED for (int i = 0; i < pieces; ++i) {
      const Floats values =
          widen<dtype>(load_first(halves, column + 2 * i * lanes, rows - i * lanes));
      UNROLLED for (int v = 0; v < count; ++v) totals[v][i] =
          hn::MulAdd(values, hn::Set(floats, vectors[v][k]), totals[v][i]);
    }
  }

  template <int count>
  static HWY_INLINE void add_tile(const Matrix& matrix, int64_t first, int64_t k, int64_t end,
                                  const float* const* vectors, float* const* sums) {
    Floats totals[count][pieces];
    UNROLLED for (int i = 0; i < count * pieces; ++i) totals[i / pieces][i % pieces] =
        hn::Zero(floats);
    const std::byte* top = matrix.first + 2 * first;
    if (first + height <= matrix.rows) {
      for (; k < end; ++k) {
        prefetch(top, (k + depth) * matrix.stride);
        add_column(top + k * matrix.stride, height, vectors, k, totals);
      }
    }
    for (; k < end; ++k)
      add_column(top + k * matrix.stride, matrix.rows - first, vectors, k, totals);
    UNROLLED for (int i = 0; i < count * pieces; ++i) {
      float* own = sums[i / pieces] + first + i % pieces * lanes;
      hn::StoreU(hn::LoadU(floats, own) + totals[i / pieces][i % pieces], floats, own);
    }
  }
};

template <class Tiles>
void multiply_tiles(const Matrix& matrix, std::span<const float* const> vectors,
                    float* const* sums) {
  constexpr int most = Tiles::most_at_once;
  for (int64_t k = 0; k < matrix.depth; k += Tiles::depth) {
    const int64_t end = std::min(k + Tiles::depth, matrix.depth);
    for (int64_t first = 0; first < matrix.rows; first += Tiles::height) {
      size_t v = 0;
      for (; v + most <= vectors.size(); v += most)
        Tiles::template add_tile<most>(matrix, first, k, end, &vectors[v], sums + v);
      for (; v < vectors.size(); ++v)
        Tiles::template add_tile<1>(matrix, first, k, end, &vectors[v], sums + v);
    }
  }
}

template <template <DType> class Tiles>
void multiply_halves(const Matrix& matrix, std::span<const float* const> vectors,
                     float* const* sums) {
  if (matrix.dtype == DType::f16) {
    multiply_tiles<Tiles<DType::f16>>(matrix, vectors, sums);
  } else {
    multiply_tiles<Tiles<DType::bf16>>(matrix, vectors, sums);
  }
}

}  // namespace gpud::core::cpu::simd::HWY_NAMESPACE
