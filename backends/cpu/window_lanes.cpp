// A narrow image fills few vectors, and each costs more to start than to fold. So here a vector
// holds one pixel of many outputs. A thread transposes a band of their images into such vectors,
// folds those, and transposes the sums back.

#include <utility>

#include "backends/cpu/evaluator.hpp"
#include "backends/cpu/vectorised.hpp"
#include "backends/cpu/window_cut.hpp"

namespace gpud::core::cpu {
namespace {

constexpr int64_t lanes = 16;
constexpr int64_t pixels_in_registers = 6;
constexpr int64_t sums_at_once = 8 * pixels_in_registers;  // which stay in the first cache

/// Of a band of the padded images. More would not stay in the second cache.
constexpr int64_t most_band_pixels = 2048;

struct alignas(64) Pixel {
  std::array<float, lanes> values;
};

/// Four rows of four values, which every processor transposes in a few instructions.
[[gnu::always_inline]] inline void transpose_square(const std::byte* from, int64_t from_pitch,
                                                    const std::array<float*, 4>& to) {
  using Four = float __attribute__((vector_size(4 * sizeof(float))));
  const auto row = [&](int64_t i) { return load_unaligned<Four>(from + i * from_pitch); };
  const auto low = [](Four a, Four b) { return __builtin_shufflevector(a, b, 0, 4, 1, 5); };
  const auto high = [](Four a, Four b) { return __builtin_shufflevector(a, b, 2, 6, 3, 7); };
  const Four a = row(0), b = row(1), c = row(2), d = row(3);
  const std::array columns{low(low(a, c), low(b, d)), high(low(a, c), low(b, d)),
                           low(high(a, c), high(b, d)), high(high(a, c), high(b, d))};
  for (size_t i = 0; i < 4; ++i) std::memcpy(to[i], &columns[i], sizeof(Four));
}

/// Each lane has a dense run, `pitch` bytes after the one before. Its value i goes to places[i].
VECTORISED void interleave(const std::byte* from, int64_t pitch, std::span<Pixel* const> places) {
  size_t i = 0;
  for (; i + 4 <= places.size(); i += 4, from += 4 * sizeof(float)) {
    const std::array to{places[i], places[i + 1], places[i + 2], places[i + 3]};
    for (int64_t lane = 0; lane < lanes; lane += 4) {
      transpose_square(
          from + lane * pitch, pitch,
          {&to[0]->values[lane], &to[1]->values[lane], &to[2]->values[lane], &to[3]->values[lane]});
    }
  }
  for (; i < places.size(); ++i, from += sizeof(float)) {
    for (int64_t lane = 0; lane < lanes; ++lane)
      places[i]->values[lane] = load_unaligned<float>(from + lane * pitch);
  }
}

/// Gives each lane a run of `count` values, `pitch` after the one before.
VECTORISED void separate(const Pixel* from, int64_t count, float* __restrict to, int64_t pitch) {
  int64_t i = 0;
  for (; i + 4 <= count; i += 4) {
    for (int64_t lane = 0; lane < lanes; lane += 4) {
      float* first = to + lane * pitch + i;
      transpose_square(reinterpret_cast<const std::byte*>(&from[i].values[lane]), sizeof(Pixel),
                       {first, first + pitch, first + 2 * pitch, first + 3 * pitch});
    }
  }
  for (; i < count; ++i) {
    for (int64_t lane = 0; lane < lanes; ++lane) to[lane * pitch + i] = from[i].values[lane];
  }
}

/// What a thread folds. It stays with the thread, so that a task seldom allocates.
struct Band {
  std::vector<Pixel> padded, weights;
  std::vector<Pixel*> pixel_places, weight_places;
  std::vector<const Pixel*> corners;  // of each sum's window
  std::vector<int64_t> taps;          // from a corner
  std::vector<float> results;
};

template <class Combine>
[[gnu::always_inline]] inline void fold_windows(const Band& band,
                                                std::span<const Pixel* const> corners, Pixel* sums,
                                                float nothing, Combine combine) {
  for (size_t first = 0; first < corners.size(); first += pixels_in_registers) {
    std::array<Pixel, pixels_in_registers> held;
    for (Pixel& sum : held) sum.values.fill(nothing);
    for (size_t tap = 0; tap < band.taps.size(); ++tap) {
#pragma GCC unroll 6
      for (size_t i = 0; i < pixels_in_registers; ++i) {
        const Pixel& x = corners[first + i][band.taps[tap]];
#pragma GCC unroll 1  // or GCC unrolls it before it can vectorise
        for (int64_t lane = 0; lane < lanes; ++lane) {
          held[i].values[lane] =
              combine(held[i].values[lane], x.values[lane], band.weights[tap].values[lane]);
        }
      }
    }
#pragma GCC unroll 6
    for (size_t i = 0; i < pixels_in_registers; ++i) {
#pragma GCC unroll 1
      for (int64_t lane = 0; lane < lanes; ++lane)
        sums[first + i].values[lane] = held[i].values[lane];
    }
  }
}

WIDELY_VECTORISED void add_windows(const Band& band, std::span<const Pixel* const> corners,
                                   Pixel* sums) {
  fold_windows(band, corners, sums, 0, add_product);
}

WIDELY_VECTORISED void raise_to_windows(const Band& band, std::span<const Pixel* const> corners,
                                        Pixel* sums) {
  fold_windows(band, corners, sums, -INFINITY, keep_greater);
}

/// One thread's share of a Window.
class LaneFolder {
 public:
  LaneFolder(const Launch& launch, const Cut& down, const Cut& across)
      : task_(launch.task),
        memory_(launch.memory),
        fold_(std::get<Window>(task_.kind).fold),
        axis_(axis_of_outputs(task_)),
        down_(down),
        across_(across),
        after_(launch, block_length) {
    band_.taps.clear();
    for (int64_t y = 0; y < down.taps; ++y) {
      for (int64_t x = 0; x < across.taps; ++x)
        band_.taps.push_back(y * down.dilation * across.span() + x * across.dilation);
    }
    Pixel ones;
    ones.values.fill(1);
    band_.weights.assign(band_.taps.size(), ones);
    band_.weight_places.clear();
    for (Pixel& weight : band_.weights) band_.weight_places.push_back(&weight);
  }

  /// A band of the outputs from `first_output` on. The first `done` of them are left as they are.
  void fold(int64_t band, int64_t first_output, int64_t done) {
    const int64_t row = band * down_.patch;
    const int64_t top = down_.first + row * down_.stride;
    const int64_t first_seen = std::clamp<int64_t>(top, 0, down_.length);
    const int64_t end_seen = std::clamp(top + down_.span(), first_seen, down_.length);
    lay_out({std::min(down_.patch, down_.pixels - row), first_seen - top, end_seen - top});
    Places places = places_at(task_, memory_, (first_output * down_.pixels + row) * across_.pixels,
                              Window::column_axis + 1);
    const auto take = [&](size_t slot, int64_t skipped, std::span<Pixel* const> to) {
      interleave(places[slot].run(DType::f32).first + skipped * int64_t{sizeof(float)},
                 task_.operands[slot].strides[axis_] * int64_t{sizeof(float)}, to);
    };
    take(1, first_seen * across_.length, band_.pixel_places);
    if (Window::has_weights(fold_)) take(2, 0, band_.weight_places);
    for (int64_t first = 0; first < count_; first += sums_at_once) {
      const int64_t count = std::min(sums_at_once, count_ - first);
      std::array<Pixel, sums_at_once> sums;
      (fold_ == Window::Fold::maximum ? raise_to_windows : add_windows)(
          band_, std::span(band_.corners).subspan(first, round_up(count, pixels_in_registers)),
          sums.data());
      separate(sums.data(), count, &band_.results[first], count_);
    }

    advance(task_, places, done, axis_);
    for (const int64_t at_once = block_length / count_; done < lanes; done += at_once) {
      const Lines lines{std::min(at_once, lanes - done), axis_};
      after_.evaluate(places, count_, lines, &band_.results[done * count_]);
      advance(task_, places, lines.count, axis_);
    }
  }

 private:
  /// All bands but those at an image's ends have the same.
  struct Layout {
    int64_t rows = 0;            // of sums
    int64_t begin = 0, end = 0;  // the padded rows that lie within the image

    bool operator==(const Layout&) const = default;
  };

  void lay_out(const Layout& layout) {
    if (std::exchange(layout_, layout) == layout) return;
    const int64_t width = across_.span();
    count_ = layout.rows * across_.pixels;
    Pixel border;
    border.values.fill(border_of(task_));
    band_.padded.assign(down_.span() * width + 1, border);  // the last takes what no window sees

    band_.pixel_places.clear();
    for (int64_t y = layout.begin; y < layout.end; ++y) {
      for (int64_t x = -across_.first; x < across_.length - across_.first; ++x) {
        band_.pixel_places.push_back(x >= 0 && x < width ? &band_.padded[y * width + x]
                                                         : &band_.padded.back());
      }
    }
    band_.corners.clear();
    for (int64_t y = 0; y < layout.rows; ++y) {
      for (int64_t x = 0; x < across_.pixels; ++x)
        band_.corners.push_back(&band_.padded[y * down_.stride * width + x * across_.stride]);
    }
    band_.corners.resize(round_up(count_, pixels_in_registers), band_.padded.data());
    band_.results.resize(lanes * count_);
  }

  static Band& band_of_thread() {
    thread_local Band band;
    return band;
  }

  const Task& task_;
  HostMemory memory_;
  Window::Fold fold_;
  size_t axis_;
  const Cut &down_, &across_;
  Evaluator after_;
  Band& band_ = band_of_thread();
  Layout layout_;
  int64_t count_ = 0;  // of the sums of each output
};

/// Into bands of whole rows.
std::pair<Cut, Cut> cuts_of(const Task& task) {
  const Cut across(task, 1, block_length);
  return {Cut(task, 0, block_length / across.patch), across};
}

}  // namespace

bool suits_lanes(const Task& task) {
  const auto [down, across] = cuts_of(task);
  const auto rows_follow = [&](const View& view) {
    return lines_follow(view, Window::row_axis, task.shape()[Window::column_axis],
                        view.strides[Window::column_axis]);
  };
  const bool is_dense = across.step == 1 && (down.length == 1 || down.step == across.length);
  return task.operands[1].dtype == DType::f32 && is_dense &&
         task.shape()[Window::channel_axis] == 1 && task.shape()[axis_of_outputs(task)] >= lanes &&
         across.patches == 1 &&
         down.span() * std::max(across.span(), across.length) <= most_band_pixels &&
         std::ranges::all_of(task.operands, rows_follow);
}

void run_window_in_lanes(const Launch& launch) {
  const Task& task = launch.task;
  const std::pair cuts = cuts_of(task);
  const Cut &down = cuts.first, &across = cuts.second;
  const size_t axis = axis_of_outputs(task);
  const int64_t outputs = task.shape()[axis];
  const int64_t runs = divide_up(outputs, lanes);
  const int64_t lines = element_count(task.shape().without_last(task.shape().size() - axis));
  const int64_t cost =
      lanes * down.patch * across.patch * (down.taps * across.taps + launch.after.cost);
  launch.threads.share(down.patches * lines * runs, cost, [&](Items& items) {
    LaneFolder folder(launch, down, across);
    while (const auto item = items.next()) {
      // The last run overlaps the one before, so that every lane has an image.
      const int64_t wanted = *item % runs * lanes;
      const int64_t first = std::min(wanted, outputs - lanes);
      folder.fold(*item / runs / lines, *item / runs % lines * outputs + first, wanted - first);
    }
  });
}

}  // namespace gpud::core::cpu
