#include "server/worker/buffers.hpp"

#include <ranges>
#include <utility>

namespace gpud::core::server {

TensorRef bytes_of(BufferId buffer, uint64_t offset, uint64_t size) {
  const auto extent = static_cast<int64_t>(std::min<uint64_t>(size, INT64_MAX));
  return {buffer, {DType::u8, offset, {extent}, {1}}};
}

void Buffers::allocate(BufferId id, uint64_t size, bool is_deferred) {
  limits_.require_room_for_buffer(buffers_.size());
  const auto [entry, is_new] = buffers_.try_emplace(id);
  if (!is_new) core::fail(ErrorKind::invalid, "buffer ", id, " already exists");
  allocating_ = &entry->second;
  allocating_->size = size;
  if (!is_deferred) allocating_->block = pool_.allocate(size);
}

void Buffers::release(BufferId id) {
  find(id);
  buffers_.erase(id);
}

void Buffers::check(const TensorRef& tensor) const {
  if (tensor.scalar) core::fail(ErrorKind::invalid, "a scalar cannot be written to");
  check_view(tensor.view, find(tensor.buffer).size);
}

Operand Buffers::locate(const TensorRef& tensor) const {
  check(tensor);
  const Buffer& buffer = find(tensor.buffer);
  if (buffer.failure) throw InheritedFailure(buffer.failure);
  Operand operand{buffer.block, tensor.view};
  if (buffer.block) operand.view.offset += buffer.block->offset;
  return operand;
}

Argument Buffers::argument(const TensorRef& input) const {
  if (input.scalar) return *input.scalar;
  Operand operand = locate(input);
  if (operand.block) return operand;
  return find(input.buffer).value.value();
}

bool Buffers::is_sound(const TensorRef& tensor) const {
  const Buffer& buffer = find(tensor.buffer);
  return buffer.block && !buffer.damage.find(tensor.view);
}

void Buffers::prepare_input(const TensorRef& tensor) {
  if (tensor.scalar || tensor.view.empty()) return;
  Buffer& buffer = find(tensor.buffer);
  if (!buffer.block) return;
  if (Failure failure = buffer.damage.find(tensor.view)) throw InheritedFailure(std::move(failure));
  zero_up_to(buffer, footprint(tensor.view).end);
}

void Buffers::prepare_output(const TensorRef& tensor) {
  if (tensor.view.empty()) return;
  Buffer& buffer = find(tensor.buffer);
  const ByteRange bytes = footprint(tensor.view);
  if (bytes.end <= buffer.defined) return;
  zero_up_to(buffer, is_dense(tensor.view) ? bytes.begin : bytes.end);
  define_up_to(buffer, bytes.end);
}

void Buffers::commit(const std::optional<TensorRef>& output) {
  if (output) find(output->buffer).damage.repair(output->view);
  previously_defined_.clear();
  allocating_ = nullptr;
}

void Buffers::fail(const std::optional<TensorRef>& output, const Failure& failure) {
  for (const auto& [buffer, defined] : std::views::reverse(previously_defined_)) {
    buffer->defined = defined;
  }
  if (allocating_) allocating_->failure = failure;
  commit(std::nullopt);

  const auto found = output ? buffers_.find(output->buffer) : buffers_.end();
  if (found == buffers_.end()) return;
  Buffer& buffer = found->second;
  if (!buffer.block) {
    if (!buffer.failure) buffer.failure = failure;
    return;
  }
  View spoiled = output->view;
  try {
    check_view(spoiled, buffer.size);
  } catch (const Error&) {
    spoiled = bytes_of(0, 0, buffer.size).view;
  }
  buffer.damage.mark(spoiled, failure);
}

const Buffers::Buffer& Buffers::find(BufferId id) const {
  const auto found = buffers_.find(id);
  if (found == buffers_.end()) core::fail(ErrorKind::invalid, "unknown buffer ", id);
  return found->second;
}

/// Whole words are quicker than bytes. A block has room for the last, and nothing there is defined.
void Buffers::zero_up_to(Buffer& buffer, uint64_t end) {
  if (end <= buffer.defined) return;
  const auto zero = [&](DType dtype, uint64_t from, uint64_t to) {
    const int64_t count = static_cast<int64_t>(to - from) / size_of(dtype);
    planner_.assign({buffer.block, {dtype, buffer.block->offset + from, {count}, {1}}},
                    {false, dtype});
  };
  const uint64_t first_word = round_up<uint64_t>(buffer.defined, 4);
  zero(DType::u8, buffer.defined, first_word);
  zero(DType::i32, first_word, round_up<uint64_t>(end, 4));
  define_up_to(buffer, end);
}

void Buffers::define_up_to(Buffer& buffer, uint64_t end) {
  previously_defined_.emplace_back(&buffer, std::exchange(buffer.defined, end));
}

}  // namespace gpud::core::server
