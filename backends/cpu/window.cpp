// A thread takes a patch of one output's pixels. It copies the part of each channel that those see,
// with its padding, into planes of f32: one for each phase of the strides. All planes and the sums
// have one pitch, so each pixel of the window is a single run of neighbours, whatever the patch's
// width.

#include <cmath>
#include <optional>

#include "backends/cpu/evaluator.hpp"
#include "backends/cpu/vectorised.hpp"

namespace gpud::core::cpu {
namespace {

constexpr int64_t patch_pixels = 4 * block_length;
constexpr int64_t sums_in_registers = 64;

/// A pixel of the window.
struct Tap {
  int64_t start;  // of its run in the planes
  float weight;
};

struct Sums {
  float* values;
  int64_t count;  // which is passed, to a multiple of sums_in_registers
  bool have_begun;
};

template <class Combine>
[[gnu::always_inline]] inline void fold_runs(const float* planes, std::span<const Tap> taps,
                                             Sums sums, float nothing, Combine combine) {
  for (int64_t first = 0; first < sums.count; first += sums_in_registers) {
    std::array<float, sums_in_registers> held;
    for (int64_t i = 0; i < sums_in_registers; ++i)
      held[i] = sums.have_begun ? sums.values[first + i] : nothing;
    for (const auto [start, weight] : taps) {
      for (int64_t i = 0; i < sums_in_registers; ++i)
        held[i] = combine(held[i], planes[start + first + i], weight);
    }
    for (int64_t i = 0; i < sums_in_registers; ++i) sums.values[first + i] = held[i];
  }
}

WIDELY_VECTORISED void add_runs(const float* planes, std::span<const Tap> taps, Sums sums) {
  fold_runs(planes, taps, sums, 0,
            [](float sum, float x, float weight) { return sum + x * weight; });
}

WIDELY_VECTORISED void raise_to_runs(const float* planes, std::span<const Tap> taps, Sums sums) {
  fold_runs(planes, taps, sums, -INFINITY, [](float most, float x, float /*weight*/) {
    return x > most || std::isnan(x) ? x : most;
  });
}

/// Lines of f32, whose starts are `pitch` elements apart.
struct Lines {
  std::byte* first;
  int64_t pitch;
};

VECTORISED void copy_lines(Lines from, int64_t stride, float* __restrict to, int64_t pitch,
                           int64_t lines, int64_t count) {
  for (int64_t line = 0; line < lines; ++line) {
    const std::byte* first = from.first + line * from.pitch * int64_t{sizeof(float)};
    for_loads<float>(stride, count, [=](int64_t i, int64_t at) {
      to[line * pitch + i] = load_unaligned<float>(first + at);
    });
  }
}

/// How one side is cut into patches.
struct Cut : Window::Side {
  Cut(const Task& task, size_t side, int64_t longest)
      : Side(std::get<Window>(task.kind).sides.at(side)),
        pixels(task.shape()[Window::row_axis + side]),
        taps(task.shape()[Window::channel_axis + 1 + side]),
        length(task.operands[1].shape[Window::channel_axis + 1 + side]),
        step(task.operands[1].strides[Window::channel_axis + 1 + side]),
        patches(divide_up(pixels, longest)),
        patch(divide_up(pixels, patches)),
        room(patch + (taps - 1) * dilation / stride) {}

  /// Of a plane's places from the pixel at `start` on, those that lie within the image.
  std::pair<int64_t, int64_t> inside(int64_t start) const {
    const auto before = [&](int64_t edge) {
      return std::min(divide_up(std::max<int64_t>(edge - start, 0), stride), room);
    };
    return {before(0), before(length)};
  }

  int64_t pixels, taps;
  int64_t length, step;  // of the image
  int64_t patches, patch;
  int64_t room;  // in a plane
};

/// One thread's share of a Window.
class Folder {
 public:
  Folder(const Launch& launch, const Cut& down, const Cut& across)
      : task_(launch.task),
        memory_(launch.memory),
        window_(std::get<Window>(task_.kind)),
        down_(down),
        across_(across),
        border_(window_.fold == Window::Fold::maximum ? -INFINITY : 0),
        after_(launch, block_length),
        planes_(plane_start(down.stride, 0) + sums_in_registers + across.room),
        sums_(down.patch * across.room + sums_in_registers) {
    for (int64_t y = 0; y < down.taps * down.dilation; y += down.dilation) {
      for (int64_t x = 0; x < across.taps * across.dilation; x += across.dilation) {
        taps_.push_back({plane_start(y % down.stride, x % across.stride) +
                             y / down.stride * across.room + x / across.stride,
                         1});
      }
    }
    for (size_t slot = 0; slot < task_.operands.size(); ++slot) {
      const Dims& strides = task_.operands[slot].strides;
      rows_follow_ &= across.patches == 1 &&
                      strides[Window::row_axis] == across.pixels * strides[Window::column_axis];
    }
  }

  void fold_patch(int64_t number) {
    const int64_t column = number % across_.patches * across_.patch;
    const int64_t row = number / across_.patches % down_.patches * down_.patch;
    const int64_t output = number / across_.patches / down_.patches;
    const int64_t rows = std::min(down_.patch, down_.pixels - row);
    const int64_t columns = std::min(across_.patch, across_.pixels - column);
    if (rows <= 0 || columns <= 0) return;
    const Places places =
        places_at(task_, memory_, (output * down_.pixels + row) * across_.pixels + column,
                  Window::column_axis + 1);
    for (int64_t channel = 0; channel < task_.shape()[Window::channel_axis]; ++channel) {
      copy_planes(at_channel(places, 1, channel), down_.first + row * down_.stride,
                  across_.first + column * across_.stride);
      if (Window::has_weights(window_.fold)) copy_weights(at_channel(places, 2, channel));
      (window_.fold == Window::Fold::maximum ? raise_to_runs : add_runs)(
          planes_.data(), taps_, {sums_.data(), (rows - 1) * across_.room + columns, channel > 0});
    }
    finish(places, rows, columns);
  }

 private:
  int64_t plane_start(int64_t row_phase, int64_t column_phase) const {
    return (row_phase * across_.stride + column_phase) * down_.room * across_.room;
  }

  Place at_channel(const Places& places, size_t slot, int64_t channel) const {
    Place place = places.at(slot);
    place.first += channel * task_.operands[slot].strides[Window::channel_axis];
    return place;
  }

  /// Copies `lines` runs, `pitch` elements apart, to lines of a plane.
  void copy_runs(Place from, int64_t pitch, int64_t lines, int64_t count, float* to) {
    const DType dtype = task_.operands[1].dtype;
    if (dtype == DType::f32) {
      copy_lines({from.run(dtype).first, pitch}, from.stride, to, across_.room, lines, count);
      return;
    }
    for (int64_t line = 0; line < lines; ++line, from.first += pitch) {
      for (int64_t done = 0; done < count; done += block_length) {
        const int64_t length = std::min(block_length, count - done);
        load(Place{from.memory, from.first + done * from.stride, from.stride}.run(dtype), values_,
             length);
        std::copy_n(values_.floats, length, to + line * across_.room + done);
      }
    }
  }

  void copy_planes(const Place& image, int64_t top, int64_t left) {
    if (padded_for_ != std::pair(top, left)) std::ranges::fill(planes_, border_);
    padded_for_ = {top, left};
    for (int64_t y = top; y < top + down_.stride; ++y) {
      const auto [first_row, end_row] = down_.inside(y);
      for (int64_t x = left; x < left + across_.stride; ++x) {
        const auto [first, end] = across_.inside(x);
        if (first_row == end_row || first == end) continue;
        const int64_t start = (y + first_row * down_.stride) * down_.step +
                              (x + first * across_.stride) * across_.step;
        copy_runs({image.memory, image.first + start, across_.stride * across_.step},
                  down_.stride * down_.step, end_row - first_row, end - first,
                  &planes_[plane_start(y - top, x - left) + first_row * across_.room + first]);
      }
    }
  }

  void copy_weights(const Place& weights) {
    weights_.resize(taps_.size());
    copy_runs({weights.memory, weights.first, 1}, 0, 1, std::ssize(taps_), weights_.data());
    for (size_t tap = 0; tap < taps_.size(); ++tap) taps_[tap].weight = weights_[tap];
  }

  void finish(Places places, int64_t rows, int64_t columns) {
    const int64_t at_once = rows_follow_ ? block_length / columns : 1;
    for (int64_t first = 0; first < rows; first += at_once) {
      const int64_t count = std::min(at_once, rows - first);
      copy_lines({reinterpret_cast<std::byte*>(&sums_[first * across_.room]), across_.room}, 1,
                 values_.floats, columns, count, columns);
      after_.evaluate(places, count * columns, DType::f32, &values_);
      for (size_t slot = 0; slot < task_.operands.size(); ++slot)
        places.at(slot).first += count * task_.operands[slot].strides[Window::row_axis];
    }
  }

  const Task& task_;
  HostMemory memory_;
  const Window& window_;
  const Cut &down_, &across_;
  float border_;
  bool rows_follow_ = true;  // so that one block of `after` may take several
  Evaluator after_;
  std::vector<float> planes_, sums_, weights_;
  std::optional<std::pair<int64_t, int64_t>> padded_for_;  // the corner of the planes' last patch
  std::vector<Tap> taps_;
  Block values_;
};

}  // namespace

void run_window(const Launch& launch) {
  const Task& task = launch.task;
  const Cut across(task, 1, block_length);
  const Cut down(task, 0, std::max<int64_t>(patch_pixels / across.room, 1));
  const int64_t outputs = element_count(task.shape().without_last(Window::summed_axes + 2));
  const int64_t depth = task.shape()[Window::channel_axis] * down.taps * across.taps;
  const int64_t cost = down.patch * across.patch * (depth + launch.after.cost);
  const int64_t patches = outputs * down.patches * across.patches;
  const int64_t at_once = divide_up(ThreadPool::item_cost, cost);
  launch.threads.share(divide_up(patches, at_once), at_once * cost, [&](Items& items) {
    Folder folder(launch, down, across);
    while (const auto item = items.next()) {
      for (int64_t patch = *item * at_once; patch < std::min((*item + 1) * at_once, patches);
           ++patch)
        folder.fold_patch(patch);
    }
  });
}

}  // namespace gpud::core::cpu
