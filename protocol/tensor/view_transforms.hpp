#pragma once

// New views of the same bytes. Each takes a checked view and gives one inside its footprint.

#include <optional>

#include "protocol/tensor/view.hpp"

namespace gpud::core {

/// Resolves an axis that may count from the end.
size_t resolve_axis(int64_t axis, size_t rank);

/// The shape that both broadcast to, if there is one.
std::optional<Dims> broadcast_shapes(const Dims& a, const Dims& b);

/// Throws if there is none.
Dims broadcast_together(const Dims& a, const Dims& b);

View broadcast_to(const View& view, const Dims& shape);
View permute(const View& view, const Dims& axes);

/// `start:stop:step` along one axis, with Python's rules for negative and excessive bounds.
View slice(const View& view, int64_t axis, int64_t start, int64_t stop, int64_t step);

/// `count` elements from `first` along one axis; the caller keeps them in range.
View narrow(const View& view, size_t axis, int64_t first, int64_t count);

/// Adds an axis of stride 0.
View insert_axis(const View& view, size_t axis, int64_t extent = 1);

/// Keeps index 0 of an axis.
View remove_axis(const View& view, size_t axis);

/// Replaces an axis by one of `count` pieces and one of `length` elements.
View split_axis(const View& view, size_t axis, int64_t count, int64_t length);

/// Swaps the last two axes.
View transposed(View view);

/// `shape` with its -1, if any, worked out from the view's element count.
Dims resolve_reshape(const View& view, const Dims& shape);

/// Nothing if the elements would have to move. `shape` is resolved.
std::optional<View> reshape(const View& view, const Dims& shape);

/// A view as a user asks for it. Numbered and explained as Node.ViewKind in gpud.capnp.
struct ViewChange {
  enum class Kind : uint16_t { reshape, permute, broadcast, slice, expand_dims, squeeze };

  Kind kind;
  Dims values;
};

/// Nothing for a reshape that needs a copy first. Throws for a change that does not suit the view.
std::optional<View> change_view(const View& view, const ViewChange& change);

}  // namespace gpud::core
