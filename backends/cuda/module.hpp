#pragma once

#include "backends/common/kernel_device.hpp"
#include "backends/cuda/context.hpp"

namespace gpud::core::cuda {

/// The dynamic shared memory that each of its groups is launched with, in bytes.
int arena_size(const kernels::Variant& variant);

/// A kernel, loaded.
class Module final : public KernelDevice::Kernel {
 public:
  Module(const Context& context, std::string image, const char* symbol, int arena_bytes);
  ~Module() override { context_.enter(); }

  std::string image() const override { return image_; }
  CUfunction function() const { return function_; }
  uint64_t attribute(CUfunction_attribute which) const;

 private:
  const Context& context_;
  std::string image_;
  Owned<CUmodule, cuModuleUnload> handle_;
  CUfunction function_ = nullptr;
};

/// A launch as the driver takes it. It points into itself and into the Launch.
class KernelCall {
 public:
  KernelCall(const KernelDevice::Kernel& kernel, const kernels::Launch& launch,
             std::span<Memory* const> memory);
  explicit KernelCall(const KernelDevice::Dispatch& dispatch)
      : KernelCall(*dispatch.kernel, dispatch.launch, dispatch.memory) {}
  KernelCall(const KernelCall&) = delete;
  KernelCall& operator=(const KernelCall&) = delete;

  const CUDA_KERNEL_NODE_PARAMS& node() const { return node_; }
  void queue(CUstream stream) const;

 private:
  void interleave_scalars(const kernels::Launch& launch);

  std::array<CUdeviceptr, max_task_operands> bindings_{};
  std::array<void*, max_kernel_parameters> arguments_{};
  static_assert(max_kernel_parameters > max_task_operands);
  CUDA_KERNEL_NODE_PARAMS node_{};
};

}  // namespace gpud::core::cuda
