// A thread takes a patch of one output's pixels. It copies the part of each channel that those see,
// with its padding, into planes of f32: one for each phase of the strides. All planes and the sums
// have one pitch, so each pixel of the window is a single run of neighbours, whatever the patch's
// width.

#include <optional>

#include "backends/cpu/evaluator.hpp"
#include "backends/cpu/vectorised.hpp"
#include "backends/cpu/window_cut.hpp"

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
  fold_runs(planes, taps, sums, 0, add_product);
}

WIDELY_VECTORISED void raise_to_runs(const float* planes, std::span<const Tap> taps, Sums sums) {
  fold_runs(planes, taps, sums, -INFINITY, keep_greater);
}

/// Lines of f32, whose starts are `pitch` elements apart.
struct FloatLines {
  std::byte* first;
  int64_t pitch;
};

/// In pieces of a fixed length, the last of which overlaps the one before. A loop for any length
/// would spend most of a short line on its end.
template <int64_t piece, int64_t stride>
[[gnu::always_inline]] inline void copy_in_pieces(FloatLines from, float* __restrict to,
                                                  int64_t pitch, int64_t lines, int64_t count) {
  for (; lines > 0; --lines, to += pitch, from.first += from.pitch * int64_t{sizeof(float)}) {
    for (int64_t next = 0; next < count; next += piece) {
      const int64_t first = std::min(next, count - piece);
      const std::byte* source = from.first + first * stride * sizeof(float);
      if constexpr (stride == 1) {
        std::memcpy(to + first, source, piece * sizeof(float));
      } else {
        for (int64_t i = 0; i < piece; ++i)
          to[first + i] = load_unaligned<float>(source + i * stride * sizeof(float));
      }
    }
  }
}

VECTORISED void copy_lines(FloatLines from, int64_t stride, float* __restrict to, int64_t pitch,
                           int64_t lines, int64_t count) {
  if (stride == 1 && count >= 8) return copy_in_pieces<8, 1>(from, to, pitch, lines, count);
  if (stride == 1 && count >= 4) return copy_in_pieces<4, 1>(from, to, pitch, lines, count);
  if (stride == 2 && count >= 4 && count < 16)
    return copy_in_pieces<4, 2>(from, to, pitch, lines, count);
  for (int64_t line = 0; line < lines; ++line) {
    const std::byte* first = from.first + line * from.pitch * int64_t{sizeof(float)};
    for_loads<float>(stride, count, [=](int64_t i, int64_t at) {
      to[line * pitch + i] = load_unaligned<float>(first + at);
    });
  }
}

/// One side of the planes.
struct PlaneCut : Cut {
  using Cut::Cut;

  /// Of a plane's places from the pixel at `start` on, those that lie within the image.
  std::pair<int64_t, int64_t> inside(int64_t start) const {
    const auto before = [&](int64_t edge) {
      return std::min(divide_up(std::max<int64_t>(edge - start, 0), stride), room);
    };
    return {before(0), before(length)};
  }

  int64_t room = patch + (taps - 1) * dilation / stride;
};

/// One thread's share of a Window.
class Folder {
 public:
  Folder(const Launch& launch, const PlaneCut& down, const PlaneCut& across)
      : task_(launch.task),
        memory_(launch.memory),
        window_(std::get<Window>(task_.kind)),
        down_(down),
        across_(across),
        border_(border_of(task_)),
        after_(launch, block_length),
        planes_(plane_start(down.stride, 0) + sums_in_registers + across.room),
        sums_(down.patch * across.room + sums_in_registers),
        weights_(down.taps * across.taps) {
    for (int64_t y = 0; y < down.taps * down.dilation; y += down.dilation) {
      for (int64_t x = 0; x < across.taps * across.dilation; x += across.dilation) {
        taps_.push_back({plane_start(y % down.stride, x % across.stride) +
                             y / down.stride * across.room + x / across.stride,
                         1});
      }
    }
  }

  /// The same patch of `count` outputs that follow each other along `axis`.
  void fold_patches(int64_t patch, int64_t first_output, int64_t count, size_t axis) {
    const int64_t column = patch % across_.patches * across_.patch;
    const int64_t row = patch / across_.patches * down_.patch;
    const int64_t rows = std::min(down_.patch, down_.pixels - row);
    const int64_t columns = std::min(across_.patch, across_.pixels - column);
    if (rows <= 0 || columns <= 0) return;
    plan_copies(down_.first + row * down_.stride, across_.first + column * across_.stride);
    Places places =
        places_at(task_, memory_, (first_output * down_.pixels + row) * across_.pixels + column,
                  Window::column_axis + 1);
    for (; count > 0; --count, advance(task_, places, 1, axis)) {
      for (int64_t channel = 0; channel < task_.shape()[Window::channel_axis]; ++channel) {
        copy_planes(at_channel(places, 1, channel));
        if (Window::has_weights(window_.fold)) copy_weights(at_channel(places, 2, channel));
        (window_.fold == Window::Fold::maximum ? raise_to_runs : add_runs)(
            planes_.data(), taps_,
            {sums_.data(), (rows - 1) * across_.room + columns, channel > 0});
      }
      finish(places, rows, columns);
    }
  }

 private:
  /// The part of one plane that lies within the image.
  struct Copy {
    int64_t from, to;
    int64_t lines, count;
  };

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

  void plan_copies(int64_t top, int64_t left) {
    if (corner_ == std::pair(top, left)) return;
    corner_ = {top, left};
    std::ranges::fill(planes_, border_);
    copies_.clear();
    for (int64_t y = top; y < top + down_.stride; ++y) {
      const auto [first_row, end_row] = down_.inside(y);
      for (int64_t x = left; x < left + across_.stride; ++x) {
        const auto [first, end] = across_.inside(x);
        if (first_row == end_row || first == end) continue;
        copies_.push_back({(y + first_row * down_.stride) * down_.step +
                               (x + first * across_.stride) * across_.step,
                           plane_start(y - top, x - left) + first_row * across_.room + first,
                           end_row - first_row, end - first});
      }
    }
  }

  void copy_planes(const Place& image) {
    for (const auto& [from, to, lines, count] : copies_) {
      copy_runs({image.memory, image.first + from, across_.stride * across_.step},
                down_.stride * down_.step, lines, count, &planes_[to]);
    }
  }

  void copy_weights(const Place& weights) {
    copy_runs({weights.memory, weights.first, 1}, 0, 1, std::ssize(taps_), weights_.data());
    for (size_t tap = 0; tap < taps_.size(); ++tap) taps_[tap].weight = weights_[tap];
  }

  /// Leaves the places as they were.
  void finish(Places& places, int64_t rows, int64_t columns) {
    const int64_t at_once = block_length / columns;
    for (int64_t first = 0; first < rows; first += at_once) {
      const int64_t count = std::min(at_once, rows - first);
      copy_lines({reinterpret_cast<std::byte*>(&sums_[first * across_.room]), across_.room}, 1,
                 values_.floats, columns, count, columns);
      after_.evaluate(places, columns, {count, Window::row_axis}, values_.floats);
      advance(task_, places, count, Window::row_axis);
    }
    advance(task_, places, -rows, Window::row_axis);
  }

  const Task& task_;
  HostMemory memory_;
  const Window& window_;
  const PlaneCut &down_, &across_;
  float border_;
  Evaluator after_;
  std::vector<float> planes_, sums_, weights_;
  std::optional<std::pair<int64_t, int64_t>> corner_;  // of the planes' last patch
  std::vector<Copy> copies_;
  std::vector<Tap> taps_;
  Block values_;
};

}  // namespace

void run_window(const Launch& launch) {
  const Task& task = launch.task;
  const PlaneCut across(task, 1, block_length);
  const PlaneCut down(task, 0, std::max<int64_t>(patch_pixels / across.room, 1));
  const Dims& shape = task.shape();
  const int64_t depth = shape[Window::channel_axis] * down.taps * across.taps;
  const int64_t cost = down.patch * across.patch * (depth + launch.after.cost);
  const size_t axis = axis_of_outputs(task);
  const int64_t at_once = std::min(divide_up(ThreadPool::item_cost, cost), shape[axis]);
  const int64_t runs = divide_up(shape[axis], at_once);
  const int64_t lines = element_count(shape.without_last(shape.size() - axis));
  const int64_t patches = down.patches * across.patches;
  launch.threads.share(lines * runs * patches, at_once * cost, [&](Items& items) {
    Folder folder(launch, down, across);
    while (const auto item = items.next()) {
      const int64_t run = *item / patches;
      const int64_t first = run % runs * at_once;
      folder.fold_patches(*item % patches, run / runs * shape[axis] + first,
                          std::min(at_once, shape[axis] - first), axis);
    }
  });
}

}  // namespace gpud::core::cpu
