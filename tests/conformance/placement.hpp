#pragma once

#include "reference/transfers.hpp"

namespace gpud::test {

using namespace reference;

enum class Layout : uint8_t {
  contiguous,
  transposed,  // the last two axes are swapped
  padded,      // an odd offset, and gaps after rows
  scattered,   // axes in a random order, with steps, some of them backward
};

inline constexpr std::array all_layouts{Layout::contiguous, Layout::transposed, Layout::padded,
                                        Layout::scattered};

/// An array as a view into a larger buffer. The host places and finds the elements, so that no
/// kernel is trusted to check another.
class Placed {
 public:
  Placed(const Session& session, const Array& array, Layout layout, std::mt19937& random);

  const Tensor& tensor() const { return tensor_; }

  /// Throws if a byte between the elements has changed.
  Array download() const;

 private:
  struct Plan {
    Shape strides;
    int64_t offset = 0;
    int64_t length = 0;
  };

  static Plan plan(const Shape& shape, Layout layout, std::mt19937& random);
  Tensor upload(const Session& session, const Array& array) const;
  int64_t element_at(const Shape& index) const;

  Plan plan_;
  Tensor tensor_;
};

Tensor upload(const Session& session, const Array& array);

}  // namespace gpud::test
