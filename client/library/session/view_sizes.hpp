#pragma once

#include "protocol/ops/program.hpp"

namespace gpud::core::client {

/// The extents and bounds in a recording's views, and which of them have differed in others like
/// it. Those that have always been equal share an argument, so a model needs only a few.
class ViewSizes {
 public:
  explicit ViewSizes(const std::vector<Statement>& statements);

  /// Opened just enough to serve `later` too, whose statements are alike.
  ViewSizes widened_for(const ViewSizes& later) const;

  size_t argument_count() const { return argument_count_; }

  /// Such a recording's values for the arguments.
  std::vector<int64_t> arguments_for(const ViewSizes& served) const;

  /// Puts the arguments before the statements, whose views then take them.
  void open(std::vector<Statement>& statements) const;

 private:
  struct Size {
    StatementId statement;
    uint32_t place;
    int64_t value;
    std::optional<StatementId> argument;
  };

  std::vector<Size> sizes_;
  size_t argument_count_ = 0;
};

}  // namespace gpud::core::client
