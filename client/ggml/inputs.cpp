#include "inputs.hpp"

#include <algorithm>
#include <cstring>

#include "runner.hpp"

namespace gpud::ggml {
namespace {

/// Less is sent as cheaply as it is copied.
constexpr size_t least_size = 4 << 10;
constexpr size_t greatest_size = 1 << 20;

constexpr size_t most_recent_inputs = 32;
constexpr size_t store_size = 8 << 20;
constexpr size_t place_alignment = 256;

}  // namespace

void Inputs::write(const Tensor& bytes, const void* data) {
  const auto size = static_cast<size_t>(bytes.count());
  if (size < least_size || size > greatest_size) return bytes.write_compressed(data, size);

  const auto known = std::find_if(recent_.begin(), recent_.end(), [&](const Known& one) {
    return one.data.size() == size && std::memcmp(one.data.data(), data, size) == 0;
  });
  if (known == recent_.end()) {
    remember(static_cast<const char*>(data), size);
    return bytes.write_compressed(data, size);
  }
  recent_.splice(recent_.begin(), recent_, known);
  // Twice may be chance, as when a token follows itself.
  if (!std::exchange(known->has_repeated, true)) return bytes.write_compressed(data, size);
  if (!known->copy) {
    known->copy = find_room(size);
    known->copy.value_or(bytes).write_compressed(data, size);
  }
  if (const std::optional<Tensor>& copy = known->copy) apply_into(bytes, "copy", {*copy});
}

void Inputs::remember(const char* data, size_t size) {
  while (recent_.size() == most_recent_inputs || recent_size_ + size > store_size) {
    recent_size_ -= recent_.back().data.size();
    recent_.pop_back();
  }
  recent_.push_front({{data, data + size}, false, std::nullopt});
  recent_size_ += size;
}

std::optional<Tensor> Inputs::find_room(size_t size) {
  if (!std::exchange(has_asked_for_store_, true)) {
    // Waiting for a read reports the store's own failure, and no other work's.
    try {
      const Tensor store = session_.zeros(DType::u8, {static_cast<int64_t>(store_size)});
      char first = 0;
      store.slice(0, 0, 1).read(&first, 1);
      store_ = store;
    } catch (const Error& error) {
      if (!is_out_of_memory(error)) throw;
    }
  }
  if (!store_) return std::nullopt;
  if (store_used_ + size > store_size) {
    for (Known& known : recent_) known.copy.reset();
    store_used_ = 0;
  }
  const auto first = static_cast<int64_t>(store_used_);
  store_used_ += (size + place_alignment - 1) / place_alignment * place_alignment;
  return store_->slice(0, first, first + static_cast<int64_t>(size));
}

}  // namespace gpud::ggml
