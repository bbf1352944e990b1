#pragma once

#include "protocol/ops/families/indexed.hpp"

namespace gpud::core::families {

/// x, with the slices along `axis` that the indices name replaced by those of a source, or added
/// to.
struct IndexCopy : Indexed {
  template <class Input>
  static auto shape(const Given<Input>& call) {
    const auto& x = call.shape(0);
    const auto& indices = call.shape(1);
    const size_t axis = call.attributes.axis(x.size(), 0);
    if (indices.size() != 1)
      fail(ErrorKind::invalid, "the indices must be a vector, not ", indices);
    require_countable(x[axis]);
    require_countable(indices[0]);
    const auto wanted = x.with(axis, indices[0]);
    if (call.dtype(2) != call.dtype(0) || call.shape(2) != wanted) {
      fail(ErrorKind::invalid, "the source must be ", call.dtype(0), wanted, ", not ",
           call.dtype(2), call.shape(2));
    }
    return x;
  }
};

}  // namespace gpud::core::families
