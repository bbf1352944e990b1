#include "buffers.hpp"

namespace gpud::ggml {
namespace {

constexpr size_t most_tables = 256;

}  // namespace

void Buffers::add(ggml_backend_buffer* buffer) {
  Tensor bytes = session_.zeros(DType::u8, {static_cast<int64_t>(api().buffer_size(buffer))});
  session_.sync();
  memories_.emplace(buffer, Memory{std::move(bytes)});
}

Tensor Buffers::bytes_of(const ggml_tensor* tensor, size_t offset, size_t size) const {
  return memories_.at(buffer_of(tensor))
      .bytes.as_strided(DType::u8, offset_of(tensor) + offset, {static_cast<int64_t>(size)}, {1});
}

uint64_t Buffers::size_for_graphs() const {
  uint64_t size = 0;
  for (const auto& [buffer, memory] : memories_) {
    if (api().usage(buffer) == GGML_BACKEND_BUFFER_USAGE_COMPUTE) size += memory.bytes.count();
  }
  return size;
}

Tensor Buffers::view(const ggml_tensor* tensor, const Placement& placement) {
  const auto found = memories_.find(buffer_of(tensor));
  require(found != memories_.end(), "a tensor of another backend");
  found->second.is_in_use = true;
  return found->second.bytes.as_strided(placement.dtype, offset_of(tensor) + placement.offset,
                                        placement.shape, placement.strides);
}

Tensor Buffers::table(const std::vector<float>& values) {
  std::string bytes(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float));
  if (const auto known = tables_.find(bytes); known != tables_.end()) return known->second;
  if (tables_.size() == most_tables) tables_.clear();
  Tensor table = session_.upload({static_cast<int64_t>(values.size())}, values);
  session_.sync();  // so that a table with no room fails this graph, and is not kept
  return tables_.emplace(std::move(bytes), std::move(table)).first->second;
}

}  // namespace gpud::ggml
