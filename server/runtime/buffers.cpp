#include "server/runtime/buffers.hpp"

namespace gpud::core::server {

TensorRef bytes_of(BufferId buffer, uint64_t offset, uint64_t size) {
  const auto extent = static_cast<int64_t>(std::min<uint64_t>(size, INT64_MAX));
  return {buffer, {DType::u8, offset, {extent}, {1}}};
}

// Whole words are quicker than bytes. A block has room for the last, and nothing there is defined.
void Buffer::add_zeroing(uint64_t end, std::vector<BoundTask>& tasks) const {
  if (end <= defined) return;
  const auto zero = [&](DType dtype, uint64_t from, uint64_t to) {
    const int64_t count = static_cast<int64_t>(to - from) / size_of(dtype);
    if (count <= 0) return;
    tasks.push_back({{.kind = Map{},
                      .operands = {{dtype, block->offset + from, {count}, {1}}},
                      .constants = {0},
                      .after = {{Step::Kind::constant, dtype}, {Step::Kind::store, dtype}}},
                     {block->memory}});
  };
  const uint64_t first_word = round_up<uint64_t>(defined, 4);
  zero(DType::u8, defined, first_word);
  zero(DType::i32, first_word, round_up<uint64_t>(end, 4));
}

Buffer& Buffers::allocate(const Allocate& allocation) {
  require_new(allocation.buffer);
  Buffer buffer{allocation.size, pool_.allocate(allocation.size)};
  return buffers_.emplace(allocation.buffer, std::move(buffer)).first->second;
}

void Buffers::add_failed(const Allocate& allocation, const Failure& failure) {
  if (buffers_.size() < limits_.max_buffers)
    buffers_.try_emplace(allocation.buffer, Buffer{allocation.size, nullptr, failure});
}

void Buffers::release(BufferId id) {
  if (buffers_.erase(id) == 0) fail(ErrorKind::invalid, "unknown buffer ", id);
}

const Buffer* Buffers::find(BufferId id) const {
  const auto found = buffers_.find(id);
  return found != buffers_.end() ? &found->second : nullptr;
}

Buffer& Buffers::at(BufferId id) {
  const auto found = buffers_.find(id);
  if (found == buffers_.end()) fail(ErrorKind::invalid, "unknown buffer ", id);
  if (found->second.failure) throw InheritedFailure(found->second.failure);
  return found->second;
}

void Buffers::require_new(BufferId id) const {
  limits_.require_room_for_buffer(buffers_.size());
  if (buffers_.contains(id)) fail(ErrorKind::invalid, "buffer ", id, " already exists");
}

}  // namespace gpud::core::server
