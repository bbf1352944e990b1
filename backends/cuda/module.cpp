#include "backends/cuda/module.hpp"

#include "kernels/assembly/assembler.hpp"
#include "kernels/assembly/tiles.hpp"

namespace gpud::core::cuda {
namespace {

constexpr const char* loading = "loading a kernel";

int arena_size(const kernels::Variant& variant) {
  return static_cast<int>(kernels::arena_size(variant.skeleton, variant.tile));
}

}  // namespace

Module::Module(const Context& context, std::string image, const kernels::Variant& variant)
    : context_(context), image_(std::move(image)) {
  context_.enter();
  CUmodule handle = nullptr;
  check(cuModuleLoadData(&handle, image_.data()), loading);
  handle_.reset(handle);
  check(cuModuleGetFunction(&function_, handle, kernels::entry_point), loading);
  if (const int size = arena_size(variant); size > 0)
    check(cuFuncSetAttribute(function_, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, size),
          loading);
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
  node_ = {.func = static_cast<const Module&>(kernel).function(),
           .gridDimX = launch.groups[0],
           .gridDimY = launch.groups[1],
           .gridDimZ = 1,
           .blockDimX = static_cast<unsigned>(launch.variant.group_size),
           .blockDimY = 1,
           .blockDimZ = 1,
           .sharedMemBytes = static_cast<unsigned>(arena_size(launch.variant)),
           .kernelParams = arguments_.data()};
}

void KernelCall::queue(CUstream stream) const {
  check(cuLaunchKernel(node_.func, node_.gridDimX, node_.gridDimY, 1, node_.blockDimX, 1, 1,
                       node_.sharedMemBytes, stream, node_.kernelParams, nullptr),
        "launching a kernel");
}

}  // namespace gpud::core::cuda
