#pragma once

#include <unordered_map>

#include "protocol/wire/messages.hpp"
#include "server/runtime/damage.hpp"
#include "server/runtime/memory_pool.hpp"

namespace gpud::core::server {

/// Thrown for a command that needs what an earlier one failed to produce.
struct InheritedFailure : std::exception {
  explicit InheritedFailure(Failure cause) : failure(std::move(cause)) {}
  Failure failure;
};

/// A range of a buffer as a tensor of bytes. The range is checked when the tensor is used.
TensorRef bytes_of(BufferId buffer, uint64_t offset, uint64_t size);

/// Pooled memory holds what other sessions left there. It is zeroed only when a command is about to
/// see bytes that none has written, so a buffer that is filled in order is never zeroed.
struct Buffer {
  /// Adds the tasks that define its bytes up to `end`. Call note_defined() once they have run.
  void add_zeroing(uint64_t end, std::vector<BoundTask>& tasks) const;
  void note_defined(uint64_t end) { defined = std::max(defined, end); }

  uint64_t size = 0;
  std::shared_ptr<const Block> block;
  Failure failure;       // of its allocation, instead of a block
  uint64_t defined = 0;  // bytes, from the start
};

/// What each of a session's buffer ids names.
class Buffers {
 public:
  Buffers(MemoryPool& pool, const SessionLimits& limits) : pool_(pool), limits_(limits) {}

  /// If it throws, nothing has changed.
  Buffer& allocate(const Allocate& allocation);

  /// Gives the id to a buffer that reports the failure, unless it is taken or there is no room.
  void add_failed(const Allocate& allocation, const Failure& failure);

  void release(BufferId id);
  void clear() { buffers_.clear(); }

  /// Null for an unknown id.
  const Buffer* find(BufferId id) const;

  /// Throws unless the buffer has memory.
  Buffer& at(BufferId id);

 private:
  void require_new(BufferId id) const;

  MemoryPool& pool_;
  SessionLimits limits_;
  std::unordered_map<BufferId, Buffer> buffers_;
};

}  // namespace gpud::core::server
