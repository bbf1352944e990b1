// A user's own kernel, in OpenCL C, CUDA C or GLSL.
#pragma once

#include <gpud/operations.hpp>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace gpud {

/// A tensor or a number.
class KernelArgument {
 public:
  KernelArgument(Tensor tensor)  // NOLINT(google-explicit-constructor)
      : make_([tensor = std::move(tensor)](const Session&) { return tensor; }) {}

  template <class Number, class = std::enable_if_t<std::is_arithmetic_v<Number>>>
  KernelArgument(Number value)  // NOLINT(google-explicit-constructor)
      : make_([value](const Session& session) { return session.scalar(value); }) {}

  Tensor on(const Session& session) const { return make_(session); }

 private:
  std::function<Tensor(const Session&)> make_;
};

using KernelArguments = std::vector<KernelArgument>;

/// The threads of a run, as in gpud_kernel_call. An extent of the grid may be a program's argument.
struct KernelGrid {
  KernelArguments grid;
  Shape group{};
  uint64_t local_bytes = 0;
};

struct KernelParameter {
  std::string name;
  bool is_tensor, is_written;
  std::optional<DType> dtype;
};

class Kernel {
 public:
  Kernel(Session session, const std::string& source, const std::string& name = "",
         const std::string& file_name = "kernel")
      : session_(std::move(session)),
        handle_(detail::create(gpud_kernel_free, gpud_kernel_compile, session_.get(),
                               file_name.c_str(), source.data(), source.size(), name.c_str())) {}

  gpud_kernel* get() const { return handle_.get(); }
  const gpud_kernel_info& info() const { return *gpud_kernel_describe(get()); }

  std::vector<KernelParameter> parameters() const {
    std::vector<KernelParameter> all;
    while (const gpud_kernel_parameter* one = gpud_kernel_parameter_at(get(), all.size())) {
      all.push_back({one->name, one->is_tensor != 0, one->is_written != 0, std::nullopt});
      if (one->dtype != GPUD_ANY_DTYPE) all.back().dtype = DType{one->dtype};
    }
    return all;
  }

  /// As `multiply({c, a, b}, {n})`, or with a group, `matmul({c, a, b, n}, {n, n}, {16, 16})`.
  void operator()(const KernelArguments& arguments, const KernelArguments& grid,
                  const Shape& group = {}, uint64_t local_bytes = 0) const {
    run(arguments, {grid, group, local_bytes});
  }

  void run(const KernelArguments& arguments, const KernelGrid& threads) const {
    const Call given(session_, arguments, threads);
    detail::check(gpud_kernel_run(get(), &given.call));
  }

  /// Gives the threads of a group.
  Shape check(const KernelArguments& arguments, const KernelGrid& threads) const {
    Shape group(3);
    const Call given(session_, arguments, threads);
    detail::check(gpud_kernel_check(get(), &given.call, group.data()));
    return group;
  }

  Measurement measure(const KernelArguments& arguments, const KernelGrid& threads,
                      double seconds = 0.2) const {
    const Call given(session_, arguments, threads);
    return *detail::create(gpud_measurement_free, gpud_measure_kernel, get(), &given.call, seconds);
  }

 private:
  /// It points into itself.
  struct Call {
    Call(const Session& session, const KernelArguments& arguments, const KernelGrid& threads) {
      for (const KernelArgument& one : arguments) tensors.push_back(one.on(session));
      for (const KernelArgument& extent : threads.grid) tensors.push_back(extent.on(session));
      handles = detail::handles_of(tensors);
      call = {handles.data(),
              arguments.size(),
              nullptr,
              threads.grid.size(),
              threads.group.data(),
              threads.group.size(),
              threads.local_bytes,
              handles.data() + arguments.size()};
    }
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;

    std::vector<Tensor> tensors;
    std::vector<const gpud_tensor*> handles;
    gpud_kernel_call call{};
  };

  Session session_;
  std::shared_ptr<gpud_kernel> handle_;
};

inline Kernel Session::kernel(const std::string& source, const std::string& name,
                              const std::string& file_name) const {
  return {*this, source, name, file_name};
}

}  // namespace gpud
