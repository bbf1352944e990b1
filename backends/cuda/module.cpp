#include "backends/cuda/module.hpp"

#include "kernels/assembly/tiles.hpp"

namespace gpud::core::cuda {
namespace {

constexpr const char* loading = "loading a kernel";

}  // namespace

int arena_size(const kernels::Variant& variant) {
  return static_cast<int>(variant.is_users() ? variant.user.local_bytes
                                             : kernels::arena_size(variant.skeleton, variant.tile));
}

Module::Module(const Context& context, std::string image, const char* symbol, int arena_bytes)
    : context_(context), image_(std::move(image)) {
  context_.enter();
  CUmodule handle = nullptr;
  check(cuModuleLoadData(&handle, image_.data()), loading);
  handle_.reset(handle);
  check(cuModuleGetFunction(&function_, handle, symbol), loading);
  if (arena_bytes > 0) {
    check(
        cuFuncSetAttribute(function_, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, arena_bytes),
        loading);
  }
}

uint64_t Module::attribute(CUfunction_attribute which) const {
  int value = 0;
  check(cuFuncGetAttribute(&value, which, function_), loading);
  return value;
}

KernelCall::KernelCall(const KernelDevice::Kernel& kernel, const kernels::Launch& launch,
                       std::span<Memory* const> memory) {
  for (size_t i = 0; i < memory.size(); ++i) {
    bindings_.at(i) = start_of(*memory[i]) + launch.bindings[i].begin;
    arguments_.at(i) = &bindings_.at(i);
  }
  arguments_.at(memory.size()) = const_cast<int32_t*>(launch.parameters.data());
  if (launch.variant.is_users()) interleave_scalars(launch);
  const Axes group = launch.variant.group();
  node_ = {.func = static_cast<const Module&>(kernel).function(),
           .gridDimX = launch.groups[0],
           .gridDimY = launch.groups[1],
           .gridDimZ = launch.groups[2],
           .blockDimX = static_cast<unsigned>(group[0]),
           .blockDimY = static_cast<unsigned>(group[1]),
           .blockDimZ = static_cast<unsigned>(group[2]),
           .sharedMemBytes = static_cast<unsigned>(arena_size(launch.variant)),
           .kernelParams = arguments_.data()};
}

// The driver knows each parameter's size, and copies that much.
void KernelCall::interleave_scalars(const kernels::Launch& launch) {
  size_t tensors = 0;
  size_t scalars = 0;
  for (const KernelParameter& parameter : launch.variant.user.code->signature.parameters) {
    void*& argument = arguments_.at(tensors + scalars);
    if (parameter.is_tensor()) {
      argument = &bindings_.at(tensors++);
    } else {
      argument = const_cast<std::byte*>(kernels::scalar_in(launch, scalars++));
    }
  }
}

void KernelCall::queue(CUstream stream) const {
  check(cuLaunchKernel(node_.func, node_.gridDimX, node_.gridDimY, node_.gridDimZ, node_.blockDimX,
                       node_.blockDimY, node_.blockDimZ, node_.sharedMemBytes, stream,
                       node_.kernelParams, nullptr),
        "launching a kernel");
}

}  // namespace gpud::core::cuda
