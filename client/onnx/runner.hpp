#pragma once

#include <array>
#include <atomic>

#include "model.hpp"
#include "ort.hpp"
#include "remote.hpp"

namespace gpud::onnx {

/// Runs one part of a model, which ONNX Runtime sees as a single node.
class Runner {
 public:
  /// Gives room for an output.
  using Allocate = std::function<void*(size_t output, const Shape& shape)>;

  /// Sends the weights.
  Runner(std::shared_ptr<Remote> remote, Model model);
  ~Runner() { remote_->release(this); }
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;

  size_t input_count() const { return model_.main.inputs.size(); }

  void run(const std::vector<HostTensor>& inputs, const Allocate& allocate);

 private:
  class Loaded;

  Loaded& loaded_on(Connection& connection) const;

  std::shared_ptr<Remote> remote_;
  Model model_;  // with the weights, which another daemon may need
  std::atomic<uint32_t> runs_ = 0;
  uint32_t random_start_;
};

}  // namespace gpud::onnx
