#include "kernels/assembly/window_grids.hpp"

#include "base/bytes.hpp"
#include "kernels/assembly/tiles.hpp"

namespace gpud::core::kernels {
namespace {

/// As in skeletons/window.cl.
constexpr int most_unrolled_taps = 64;

/// Gives the groups.
int64_t plan_tiles(const Window& window, const Dims& shape, const Target& target,
                   Variant& variant) {
  const int64_t groups = shape[Window::group_axis];
  const int64_t outputs = shape[Window::output_axis];
  const int64_t pixels = shape[0] * shape[Window::row_axis] * shape[Window::column_axis];
  variant.skeleton = Skeleton::convolution;
  const bool is_tuned = window.kernel != 0;
  use_tile(is_tuned ? block_tile(numbered_tile(window.kernel), outputs, target)
                    : convolution_tile(outputs, groups * pixels, target),
           target, variant);
  const Tile& tile = variant.tile;
  if (is_tuned) {
    variant.window.packed_channels = static_cast<int>(window.packed_channels);
    variant.window.has_whole_packs = shape[Window::channel_axis] % window.packed_channels == 0;
    // Single halves in flight take too many registers for more.
    const int share = window.packed_channels == Window::long_run ? 2 : 4;
    variant.groups_per_core = std::max(threads_per_core / share / tile.threads, 1);
  }
  return groups * divide_up<int64_t>(outputs, is_tuned ? tile.columns : tile.rows) *
         divide_up<int64_t>(pixels, is_tuned ? tile.rows : tile.columns);
}

/// Windows that overlap share their loads, if there are threads enough without.
int items_for(const Task& task, const Target& target, const Variant& variant) {
  constexpr int shared = 4;
  const Dims& shape = task.shape();
  const WindowShape& window = variant.window;
  const bool suits = window.taps() <= most_unrolled_taps && window.dilation[0] == 1 &&
                     window.stride[0] <= window.size[0] && shape[Window::row_axis] >= shared &&
                     most_copies(task.after, target) >= shared;
  const int64_t results = element_count(shape.without_last(Window::summed_axes));
  return suits && results >= int64_t{target.cores} * threads_per_core ? shared : 1;
}

}  // namespace

Grid plan_window(const Task& task, const Target& target, Variant& variant) {
  const Window& window = std::get<Window>(task.kind);
  const Dims& shape = task.shape();
  const Dims& image = task.operands[1].shape;
  variant.window.fold = window.fold;
  for (const size_t side : {0, 1}) {
    variant.window.size.at(side) = static_cast<int>(shape[Window::channel_axis + 1 + side]);
    variant.window.stride.at(side) = static_cast<int>(window.sides.at(side).stride);
    variant.window.dilation.at(side) =
        variant.window.size.at(side) > 1 ? static_cast<int>(window.sides.at(side).dilation) : 1;
  }
  Grid grid{0,
            {0, image[Window::channel_axis + 1], image.back(), window.sides[0].first,
             window.sides[1].first}};
  if (window.fold == Window::Fold::tiled_products) {
    variant.items = items_at_once(task.after, target);
    grid.groups = plan_tiles(window, shape, target, variant);
    return grid;
  }
  variant.skeleton = Skeleton::window;
  variant.items = items_for(task, target, variant);
  const int64_t threads = element_count(shape.without_last(Window::summed_axes + 2)) *
                          divide_up<int64_t>(shape[Window::row_axis], variant.items) *
                          shape[Window::column_axis];
  grid.own_parameters[0] = threads;
  grid.groups = divide_up<int64_t>(threads, variant.group_size);
  return grid;
}

}  // namespace gpud::core::kernels
