#pragma once

#include "user_kernels/arguments.hpp"

namespace gpuctl::kernels {

/// A file's kernel on one device, with its arguments there. It has been checked, and has not run.
class StagedKernel {
 public:
  /// The arguments must outlive it.
  StagedKernel(gpud::Session session, const std::string& path, const std::string& source,
               const std::vector<Argument>& arguments, const KernelOptions& options);

  const gpud::Session& session() const { return session_; }
  const gpud::Kernel& kernel() const { return kernel_; }
  const gpud::Shape& grid() const { return grid_; }

  /// That of the options, the source or the library. It has as many extents as the grid.
  const gpud::Shape& usual_group() const { return usual_group_; }

  /// The positions of the arguments that it may write, those that start as zeros first.
  const std::vector<size_t>& results() const { return results_; }
  const gpud::Tensor& tensor(size_t argument) const { return tensors_.at(argument); }

  /// Of all its tensors.
  double bytes() const;

  bool takes_group(const gpud::Shape& group) const;
  void run(const gpud::Shape& group) const;
  gpud::Measurement measure(const gpud::Shape& group, double seconds) const;

  /// Gives the results their first values again.
  void reset();

 private:
  gpud::KernelGrid threads_in(const gpud::Shape& group) const;
  gpud::KernelArguments passed() const { return {tensors_.begin(), tensors_.end()}; }
  gpud::Tensor send(size_t argument) const;
  gpud::Shape choose_group(const std::string& asked) const;

  gpud::Session session_;
  gpud::Kernel kernel_;
  const std::vector<Argument>& arguments_;
  uint64_t local_bytes_;
  std::vector<gpud::Tensor> tensors_;
  std::vector<size_t> results_;
  gpud::Shape grid_, usual_group_;
};

}  // namespace gpuctl::kernels
