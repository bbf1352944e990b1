#pragma once

#include <map>
#include <unordered_map>

#include "tensors.hpp"

namespace gpud::ggml {

/// The device memory that stands for one of ggml's buffers.
struct Memory {
  Tensor bytes;
  bool is_in_use = false;  // it has been cleared, or used by a graph
};

/// ggml's buffers on the device, and the tables that translations have asked for.
class Buffers final : public Locator {
 public:
  explicit Buffers(Session session) : session_(std::move(session)) {}

  /// Waits to know that there is room.
  void add(ggml_backend_buffer* buffer);
  void remove(ggml_backend_buffer* buffer) { memories_.erase(buffer); }

  bool has(ggml_backend_buffer* buffer) const { return memories_.count(buffer) > 0; }
  Memory& at(ggml_backend_buffer* buffer) { return memories_.at(buffer); }

  /// A vector of u8, from this byte of the tensor.
  Tensor bytes_of(const ggml_tensor* tensor, size_t offset, size_t size) const;

  /// The bytes of the buffers that ggml made for its graphs' own tensors.
  uint64_t size_for_graphs() const;

  Tensor view(const ggml_tensor* tensor, const Placement& placement) override;

  /// Equal values give the same tensor, so that the daemon can share what is computed from it.
  Tensor table(const std::vector<float>& values) override;

  void write(const Tensor& target, const char* op, const std::vector<Tensor>& inputs,
             const std::vector<Attribute>& attributes) override {
    apply_into(target, op, inputs, attributes);
  }

 private:
  Session session_;
  std::unordered_map<ggml_backend_buffer*, Memory> memories_;
  std::map<std::string, Tensor> tables_;  // by their bytes
};

}  // namespace gpud::ggml
