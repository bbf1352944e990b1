#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "protocol/view.hpp"

namespace gpud::core::server {

/// One failed command's error. Everything that it spoils shares the pointer.
using Failure = std::shared_ptr<const Error>;

/// Which bytes of a buffer hold no result because a command failed. For views of very many
/// pieces it may blame the gaps too, but it never blames too few bytes.
class Damage {
 public:
  void mark(const View& view, const Failure& failure);

  /// The view's elements have been overwritten.
  void repair(const View& view);

  /// Null if the view is sound.
  Failure find(const View& view) const;

 private:
  struct Patch {
    ByteRange bytes;
    std::shared_ptr<const View> layout;  // set if only that view's bytes are meant
    Failure failure;
  };

  std::vector<Patch> patches_;
};

}  // namespace gpud::core::server
