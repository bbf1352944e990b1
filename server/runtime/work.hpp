#pragma once

#include "protocol/wire/messages.hpp"
#include "server/graph/graph.hpp"

namespace gpud::core::server {

/// From a Work's `commands`.
inline uint64_t command_of(const std::vector<uint64_t>& commands, CallId call) {
  return commands[std::min<size_t>(call, commands.size() - 1)];
}

/// A stretch of a batch, or a replay, in the form that finds its plan and binds it.
class Work {
 public:
  virtual ~Work() = default;

  /// For when no plan suits. The graph's worksheet reads `numbers`, and its given storages are the
  /// `buffers`. Throws if an op does not suit its inputs.
  virtual void add_calls(Graph& graph) const = 0;

  bool is_program() const { return key[1] == 1; }

  /// What no plan can change: the ops, dtypes and ranks, and which tensors share a buffer. The
  /// first word is a program's id, and the second is 1 for a program and 0 for a batch.
  Words key;
  /// What a plan may leave open: sizes, offsets, extents, strides and scalars.
  Words numbers;
  std::vector<BufferId> buffers;

  /// Those of the buffers that are to be made before it runs.
  std::vector<Allocate> allocations;
  /// The number of each call's command. A replay's calls share one.
  std::vector<uint64_t> commands;

 protected:
  /// Adds the offset, extents and strides to the numbers, or the scalar. Gives the key's word for
  /// it, in which `buffer` is any number that stands for its buffer.
  int64_t add_numbers(const TensorRef& tensor, uint32_t buffer);

  /// Reads back what add_numbers() added for a view, whose rank is that of `model`.
  static Layout read_layout(const View& model, Term offset, const std::function<Term()>& read);
};

}  // namespace gpud::core::server
