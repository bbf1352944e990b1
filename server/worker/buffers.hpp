#pragma once

#include <unordered_map>
#include <utility>

#include "protocol/wire/messages.hpp"
#include "server/lowering/call.hpp"
#include "server/runtime/damage.hpp"

namespace gpud::core::server {

/// Thrown for a command that needs what an earlier one failed to produce.
struct InheritedFailure : std::exception {
  explicit InheritedFailure(Failure cause) : failure(std::move(cause)) {}
  Failure failure;
};

/// A range of a buffer as a tensor of bytes. The range is checked when the tensor is used.
TensorRef bytes_of(BufferId buffer, uint64_t offset, uint64_t size);

/// A session's buffers: what each id names, and which of its bytes are defined or damaged.
///
/// Pooled memory holds what other sessions left there. It is zeroed only when a command is about to
/// see bytes that none has written, so a buffer that is filled in order is never zeroed.
class Buffers {
 public:
  Buffers(MemoryPool& pool, Planner& planner, const SessionLimits& limits)
      : pool_(pool), planner_(planner), limits_(limits) {}

  /// A deferred buffer gets no memory. It holds the expression that was written to it.
  void allocate(BufferId id, uint64_t size, bool is_deferred);
  void release(BufferId id);
  void clear() { buffers_.clear(); }

  /// Throws unless the tensor lies inside a buffer.
  void check(const TensorRef& tensor) const;

  /// Also throws if the buffer's allocation failed. A deferred buffer's operand has no block.
  Operand locate(const TensorRef& tensor) const;
  Argument argument(const TensorRef& input) const;

  /// Whether a located tensor has memory, and no part of it holds an error.
  bool is_sound(const TensorRef& tensor) const;

  void defer(BufferId id, const Expression& value) { find(id).value = value; }

  /// These take located tensors, and plan any zeroing. A command prepares all its inputs, then its
  /// output, and ends with commit() or fail().
  void prepare_input(const TensorRef& tensor);
  void prepare_output(const TensorRef& tensor);

  /// `output` is what the command writes, if anything; for fail() it need not be valid.
  void commit(const std::optional<TensorRef>& output);
  void fail(const std::optional<TensorRef>& output, const Failure& failure);

 private:
  struct Buffer {
    uint64_t size = 0;
    std::shared_ptr<const Block> block;
    std::optional<Expression> value;  // instead of a block
    Failure failure;                  // instead of either
    uint64_t defined = 0;             // bytes, from the start
    Damage damage;
  };

  const Buffer& find(BufferId id) const;
  Buffer& find(BufferId id) { return const_cast<Buffer&>(std::as_const(*this).find(id)); }
  void zero_up_to(Buffer& buffer, uint64_t end);
  void define_up_to(Buffer& buffer, uint64_t end);

  MemoryPool& pool_;
  Planner& planner_;
  SessionLimits limits_;
  std::unordered_map<BufferId, Buffer> buffers_;

  // What fail() needs to know of the current command.
  std::vector<std::pair<Buffer*, uint64_t>> previously_defined_;
  Buffer* allocating_ = nullptr;
};

}  // namespace gpud::core::server
