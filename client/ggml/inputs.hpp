#pragma once

#include <gpud/gpud.hpp>

#include <list>
#include <optional>

namespace gpud::ggml {

/// Writes what programs set before each graph. It travels compressed, since masks are mostly runs.
/// What keeps coming is kept on the device, outside ggml's buffers, which a graph may overwrite.
class Inputs {
 public:
  explicit Inputs(Session session) : session_(std::move(session)) {}

  /// `bytes` is a vector of u8. The first time that anything is kept, this waits for the device.
  void write(const Tensor& bytes, const void* data);

 private:
  struct Known {
    std::vector<char> data;
    bool has_repeated;
    std::optional<Tensor> copy;  // a part of the store
  };

  void remember(const char* data, size_t size);

  /// Nothing if the device has no memory to spare.
  std::optional<Tensor> find_room(size_t size);

  Session session_;
  std::list<Known> recent_;  // the latest first
  size_t recent_size_ = 0;

  bool has_asked_for_store_ = false;
  std::optional<Tensor> store_;
  size_t store_used_ = 0;
};

}  // namespace gpud::ggml
