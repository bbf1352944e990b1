#include "backends/opencl/user_arguments.hpp"

#include "backends/opencl/user_code.hpp"

namespace gpud::core::opencl {
namespace {

constexpr const char* passing = "passing an argument to a kernel";

}  // namespace

UserArguments::UserArguments(const cl::CommandQueue& queue, const kernels::Launch& launch,
                             std::vector<cl::Buffer> allocations)
    : queue_(queue), launch_(launch), allocations_(std::move(allocations)) {
  const cl_uint bits = queue.getInfo<CL_QUEUE_DEVICE>().getInfo<CL_DEVICE_MEM_BASE_ADDR_ALIGN>();
  for (size_t slot = 0; slot < allocations_.size(); ++slot)
    passed_.push_back(buffer_for(slot, std::max<uint64_t>(bits / 8, 1)));
}

// What is written through two buffers that overlap is undefined, even for a buffer and its part.
cl::Buffer UserArguments::buffer_for(size_t slot, uint64_t alignment) {
  cl::Buffer& whole = allocations_[slot];
  const auto [begin, end] = launch_.bindings[slot];
  bool has_neighbours = false;
  for (size_t other = 0; other < allocations_.size(); ++other) {
    if (other == slot || allocations_[other]() != whole()) continue;
    const bool is_same =
        launch_.bindings[other].begin == begin && launch_.bindings[other].end == end;
    if (is_same && other < slot) return passed_[other];
    has_neighbours = has_neighbours || !is_same;
  }
  // A __constant pointer may be refused a buffer that is much larger than its tensor.
  if (begin == 0 && !has_neighbours && 2 * end > whole.getInfo<CL_MEM_SIZE>()) return whole;

  cl_int status = CL_SUCCESS;
  const cl_buffer_region region{static_cast<size_t>(begin), static_cast<size_t>(end - begin)};
  if (begin % alignment == 0) {
    cl::Buffer part =
        whole.createSubBuffer(CL_MEM_READ_WRITE, CL_BUFFER_CREATE_TYPE_REGION, &region, &status);
    check(status, passing);
    return part;
  }
  cl::Buffer copy(queue_.getInfo<CL_QUEUE_CONTEXT>(), CL_MEM_READ_WRITE, region.size, nullptr,
                  &status);
  check(status, passing);
  check(queue_.enqueueCopyBuffer(whole, copy, region.origin, 0, region.size), passing);
  copies_.push_back(copy());
  return copy;
}

void UserArguments::set_in(cl::Kernel& kernel) const {
  const auto& code = static_cast<const OpenClCode&>(*launch_.variant.user.code);
  size_t tensors = 0;
  size_t scalars = 0;
  for (const KernelParameter& parameter : code.signature.parameters) {
    const cl_uint position = code.positions[tensors + scalars];
    check(parameter.is_tensor() ? kernel.setArg(position, passed_[tensors++])
                                : kernel.setArg(position, size_of(parameter.dtype.value()),
                                                kernels::scalar_in(launch_, scalars++)),
          passing);
  }
  for (const cl_uint position : code.local_positions)
    check(kernel.setArg(position, launch_.variant.user.local_bytes, nullptr), passing);
}

void UserArguments::queue_copies_back() const {
  for (size_t slot = 0; slot < passed_.size(); ++slot) {
    if (!launch_.variant.user.code->writes(slot) ||
        std::ranges::count(copies_, passed_[slot]()) == 0)
      continue;
    const ByteRange bytes = launch_.bindings[slot];
    check(queue_.enqueueCopyBuffer(passed_[slot], allocations_[slot], 0, bytes.begin, bytes.size()),
          passing);
  }
}

}  // namespace gpud::core::opencl
