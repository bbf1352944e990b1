#pragma once

#include "backends/common/kernel_device.hpp"
#include "backends/cuda/context.hpp"

namespace gpud::core::cuda {

/// One of our kernels, loaded.
class Module final : public KernelDevice::Kernel {
 public:
  Module(const Context& context, std::string image, const kernels::Variant& variant);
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
  std::array<CUdeviceptr, max_task_operands> bindings_{};
  std::array<void*, max_task_operands + 1> arguments_{};
  CUDA_KERNEL_NODE_PARAMS node_{};
};

}  // namespace gpud::core::cuda
