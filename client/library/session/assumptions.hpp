#pragma once

#include <atomic>
#include <memory>

#include "protocol/ops/device_info.hpp"
#include "protocol/ops/program.hpp"

namespace gpud::core::client {

/// A tensor of a recording as the examples made it, and what the recorded code has asked about it.
struct Example {
  /// Bit n, below these, stands for the extent of axis n.
  enum Fact : uint64_t {
    rank = uint64_t{1} << max_rank,
    shape = 2 * rank - 1,
    dtype = 2 * rank,
    layout = 4 * rank,  // the strides and the offset
  };

  static uint64_t extent(size_t axis) { return uint64_t{1} << axis; }

  Example(const TensorRef& made, std::optional<size_t> viewed) : tensor(made), argument(viewed) {}

  TensorRef tensor;
  std::optional<size_t> argument;  // the one that it is, or is a view of
  std::atomic<uint64_t> asked{0};
};

/// The layout that a change gives, after the copy that a reshape makes if it must.
View view_or_copy(const View& source, const ViewChange& change);

/// By statement; null for a statement that no handle stood for.
using Examples = std::vector<std::shared_ptr<Example>>;

/// Recorded code that asked for an extent or a dtype may have built the answer into its ops, as in
/// `sum(x) / x.shape[0]`. A replay is right only if each such answer would be the same.
class Assumptions {
 public:
  Assumptions(const std::vector<Statement>& statements, const Examples& examples);

  /// Throws `invalid` if these arguments change an answer.
  void check(const std::vector<TensorRef>& arguments, const DeviceInfo& device) const;

 private:
  std::vector<Statement> statements_;  // as far as the last that was asked about
  Examples examples_;
  std::vector<TensorRef> example_arguments_;
  uint64_t asked_ = 0;  // about any statement
};

}  // namespace gpud::core::client
