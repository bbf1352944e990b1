#pragma once

#include <optional>
#include <span>

#include "protocol/inference/op_rules.hpp"
#include "server/graph/literal.hpp"
#include "server/graph/node.hpp"
#include "server/graph/worksheet.hpp"

namespace gpud::core::server {

/// Memory that a graph uses. No byte is in two storages, so nodes are ordered only by those that
/// they share.
struct Storage {
  enum class Kind : uint8_t {
    given,      // a part of a session's buffer
    temporary,  // lives within one run
    table,      // constants that the host worked out
    report,     // indices for the host to look at, when it next has to wait
  };

  Kind kind;
  Term size;
  uint32_t number = 0;  // of a given buffer, or of a table

  /// A temporary that is computed even though nothing reads it.
  bool is_wanted = false;
  /// A temporary that serves one piece of a long op, and so must not be kept for later.
  bool is_piece = false;

  // See find_undefined_bytes().
  Term zeroed;
  Term defined;
};

/// A tensor or a scalar that a call takes.
struct Argument {
  Argument(const Operand& tensor)  // NOLINT(google-explicit-constructor)
      : storage(tensor.storage), view(tensor.view) {}
  Argument(const Literal& literal)  // NOLINT(google-explicit-constructor)
      : view{default_dtype(literal.category), 0, {}, {}}, scalar(literal) {}

  Operand tensor() const { return {storage, view}; }

  StorageId storage = no_storage;
  Layout view;
  std::optional<Literal> scalar;
};

/// Indices that must be within an axis of `extent`. In a report: dense, of 32 or 64 bits.
struct IndexCheck {
  Operand indices;
  Term extent;
};

/// An op that a client asked for. It has been checked.
struct Call {
  Op op;
  const Attributes* attributes;
  DType operand_dtype;  // what the inputs are converted to
  std::vector<Argument> inputs;
  Operand output;
  std::optional<IndexCheck> check;  // set by its lowering

  /// For Op::kernel. The output is then only the first of the inputs that it may write.
  std::shared_ptr<const UserKernel> kernel;

  bool writes_input(size_t input) const {
    return kernel && kernel->code->signature.writes_input(input);
  }

  Operand tensor(size_t input) const { return inputs.at(input).tensor(); }
  Given<Argument> given() const { return {op, inputs, *attributes}; }

  /// The type that sums are kept in.
  DType accumulator() const { return accumulator_of(operand_dtype); }
};

/// A batch's or a program's work, in an order that is right. It starts as calls, and the passes
/// turn those into nodes. Its terms are good only in this thread, and while it lives.
class Graph {
 public:
  /// `numbers` are what its worksheet reads. They and the device must outlive it.
  Graph(const DeviceInfo& device, std::span<const int64_t> numbers)
      : writing_(*worksheet, numbers), device_(device) {}

  StorageId add(const Storage& storage);
  StorageId add_given(Term size);

  /// Room for a dense view that starts at byte 0.
  Operand add_temporary(const Layout& dense);

  /// Throws unless the op suits the inputs and any output, which have passed check_view. Without an
  /// output, it makes one. The attributes must outlive the graph.
  Operand add_call(Op op, std::vector<Argument> inputs, const std::optional<Operand>& output,
                   const Attributes& attributes);

  /// Likewise for a user's kernel. A grid with no threads does nothing, and may have empty tensors.
  void add_kernel_call(const UserKernel& kernel, std::vector<Argument> inputs);

  void drop_nodes(const std::vector<bool>& is_dropped);

  bool is_temporary(StorageId storage) const {
    return storages[storage].kind == Storage::Kind::temporary;
  }

  /// Whether nothing outside the graph sees it, so that it need not be written if it is not read.
  bool is_private(StorageId storage) const {
    return is_temporary(storage) && !storages[storage].is_wanted;
  }

  const std::shared_ptr<Worksheet> worksheet = std::make_shared<Worksheet>();
  std::vector<Storage> storages;  // the first are the given buffers, whole, in their order
  uint32_t given_count = 0;
  std::vector<std::vector<std::byte>> tables;
  std::vector<Call> calls;
  std::vector<Node> nodes;

  /// A batch is what a client does now. If it repeats an op, it is likely to be timing it.
  bool is_batch = false;

 private:
  Worksheet::Writing writing_;
  const DeviceInfo& device_;
};

/// Of a call of a user's kernel.
bool has_empty_grid(const Call& call);

/// The nodes, one to a line, for people to read.
std::string describe(const Graph& graph);

}  // namespace gpud::core::server
