#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "protocol/view.hpp"

namespace gpud::core::server {

/// One failed command's error. Everything that it spoils shares the pointer.
using Failure = std::shared_ptr<const Error>;

/// Which bytes of a buffer hold no result because a command failed. It may blame too many bytes,
/// such as the gaps of a strided view, but never too few.
class Damage {
 public:
  void mark(const View& view, Failure failure);

  /// The view's elements have been overwritten.
  void repair(const View& view);

  /// Null if the view is sound.
  Failure find(const View& view) const;

 private:
  struct Patch {
    ByteRange bytes;
    std::optional<View> layout;  // which of those bytes, if that is known
    Failure failure;
  };

  std::vector<Patch> patches_;
};

}  // namespace gpud::core::server
