// Users' own kernels.

#include "client/library/api/boundary.hpp"
#include "client/library/session/measuring.hpp"

using namespace gpud::core;
using namespace gpud::core::client;

struct gpud_kernel {
  explicit gpud_kernel(std::shared_ptr<const Kernel> from) : kernel(std::move(from)) {
    const KernelSignature& signature = kernel->defined.signature;
    for (const KernelParameter& one : signature.parameters) {
      parameters.push_back({one.name.c_str(), one.is_tensor() ? 1 : 0, one.is_written() ? 1 : 0,
                            one.dtype ? static_cast<gpud_dtype>(*one.dtype) : GPUD_ANY_DTYPE});
    }
    const Axes& fixed = signature.fixed_group;
    info = {signature.name.c_str(),
            kernel->defined.log.c_str(),
            {fixed[0], fixed[1], fixed[2]},
            signature.max_group_size};
  }

  std::shared_ptr<const Kernel> kernel;
  std::vector<gpud_kernel_parameter> parameters;
  gpud_kernel_info info{};
};

namespace {

KernelCall kernel_call_from(const gpud_kernel* handle, const gpud_kernel_call* given) {
  const std::shared_ptr<const Kernel>& kernel = required(handle, "kernel")->kernel;
  kernel->session->fork_guard().require_own();
  const size_t grid_rank = required(given, "call")->grid_rank;
  const size_t group_rank = given->group_rank;
  if (grid_rank == 0 || grid_rank > grid_axes || group_rank > grid_axes)
    fail(ErrorKind::invalid, "a grid and a group have 1 to ", grid_axes, " extents");

  KernelCall call{kernel, {kernel->id(), {}, given->local_bytes}, {}};
  for (size_t axis = 0; axis < grid_axes; ++axis) {
    if (axis < grid_rank && given->grid_scalars) {
      call.inputs.emplace_back(unwrap(given->grid_scalars[axis]));
    } else {
      const int64_t extent = axis < grid_rank ? required(given->grid, "grid")[axis] : 1;
      call.inputs.push_back(scalar(kernel->session, extent));
    }
    if (group_rank > 0)
      call.setup.group[axis] = axis < group_rank ? required(given->group, "group")[axis] : 1;
  }
  for (Tensor& argument : unwrap(given->arguments, given->argument_count, "arguments"))
    call.inputs.push_back(std::move(argument));
  return call;
}

}  // namespace

gpud_status gpud_kernel_compile(gpud_session* session, const char* file_name, const char* source,
                                size_t size, const char* name, gpud_kernel** kernel) {
  return create(kernel, [&] {
    return std::make_shared<const Kernel>(unwrap(session), source_file_of(file_name, source, size),
                                          name ? name : "");
  });
}

void gpud_kernel_free(gpud_kernel* kernel) {
  if (kernel) destroy(kernel, *kernel->kernel->session);
}

const gpud_kernel_info* gpud_kernel_describe(const gpud_kernel* kernel) {
  return kernel ? &kernel->info : nullptr;
}

const gpud_kernel_parameter* gpud_kernel_parameter_at(const gpud_kernel* kernel, size_t index) {
  return kernel && index < kernel->parameters.size() ? &kernel->parameters[index] : nullptr;
}

gpud_status gpud_kernel_run(const gpud_kernel* kernel, const gpud_kernel_call* call) {
  return guard([&] { kernel_call_from(kernel, call).run(); });
}

gpud_status gpud_kernel_check(const gpud_kernel* kernel, const gpud_kernel_call* call,
                              int64_t group[3]) {
  return guard([&] {
    const Axes chosen = kernel_call_from(kernel, call).check();
    std::copy(chosen.begin(), chosen.end(), required(group, "group"));
  });
}

gpud_status gpud_measure_kernel(const gpud_kernel* kernel, const gpud_kernel_call* call,
                                double seconds, gpud_measurement** measurement) {
  return create(measurement, [&] { return measure(kernel_call_from(kernel, call), seconds); });
}
