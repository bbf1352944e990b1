#pragma once

#include "server/runtime/bound_plan.hpp"

namespace gpud::core::server {

/// Plans and runs single ops for the daemon itself, which takes no turns.
class Runner {
 public:
  /// A view of a block, or a scalar.
  struct Tensor {
    Tensor(std::shared_ptr<const Block> memory, const View& layout)
        : block(std::move(memory)), view(layout) {}
    Tensor(const Number& number) : scalar(number) {}  // NOLINT(google-explicit-constructor)

    Tensor with(const View& other) const { return {block, other}; }

    std::shared_ptr<const Block> block;
    View view;
    std::optional<Number> scalar;
  };

  /// An op with its plan and its memory.
  struct Job {
    Tensor output;
    std::unique_ptr<BoundPlan> bound;
    std::vector<std::shared_ptr<const Block>> blocks;
  };

  /// The device, the info and the pool must outlive it.
  Runner(Device& target, const DeviceInfo& info, MemoryPool& pool, Limits target_limits)
      : device(target), limits(std::move(target_limits)), info_(info), pool_(pool) {}

  /// Contiguous, with arbitrary contents.
  Tensor allocate(DType dtype, const Dims& shape);

  /// These take contiguous tensors.
  void upload(const Tensor& tensor, const void* bytes);
  void download(const Tensor& tensor, void* bytes);

  /// Without an output it makes one. Indices are not checked.
  Job prepare(Op op, const std::vector<Tensor>& inputs, const Attributes& attributes = {},
              std::optional<Tensor> output = std::nullopt);

  /// Calls `visit` with each slice, in order, until it gives false.
  void for_each_slice(const Job& job, const std::function<bool(const BoundTask&)>& visit) const;

  void run(const Job& job);

  /// Their kernels are first compiled side by side.
  void run_all(std::span<const Job> jobs);

  Tensor apply(Op op, const std::vector<Tensor>& inputs, const Attributes& attributes = {});
  Tensor filled(DType dtype, const Dims& shape, double value);

  Device& device;
  const Limits limits;

 private:
  const DeviceInfo& info_;
  MemoryPool& pool_;
};

}  // namespace gpud::core::server
