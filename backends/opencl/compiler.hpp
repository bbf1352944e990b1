#pragma once

#include "backends/opencl/device.hpp"

namespace gpud::core::opencl {

/// Builds programs for one device.
class Compiler {
 public:
  Compiler(cl::Context context, cl::Device device)
      : context_(std::move(context)), device_(std::move(device)) {}

  // These two are for gpud's own kernels, and throw if the driver rejects one.
  cl::Program compile(const std::string& source, const kernels::Variant& variant) const;
  cl::Program restore(const std::string& image, const kernels::Variant& variant) const;

  /// Whether the kernel is built to leave registers for its groups_per_core.
  bool bounds_registers(const kernels::Variant& variant) const;

  /// Throws `invalid` if the driver rejects it.
  cl::Program compile_user(const SourceFile& file, const std::string& options,
                           std::string& log) const;

  /// `variant` is null for a client's source.
  Build inspect(const SourceFile& file, const kernels::Variant* variant) const;

  /// What restore() takes. Empty if the driver gives none.
  static std::string image_of(const cl::Program& program);

 private:
  cl::Program from_source(const std::string& source) const;
  cl::Program from_file(const SourceFile& file) const;
  cl::Program from_image(const std::string& image) const;
  cl::Program built(const cl::Program& program, const kernels::Variant& variant) const;
  std::string options_for(const kernels::Variant& variant) const;

  cl::Context context_;
  cl::Device device_;
};

}  // namespace gpud::core::opencl
