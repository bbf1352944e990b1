#include "user_kernels/staged_kernel.hpp"

#include <algorithm>

namespace gpuctl::kernels {

StagedKernel::StagedKernel(gpud::Session session, const std::string& path,
                           const std::string& source, const std::vector<Argument>& arguments,
                           const KernelOptions& options)
    : session_(std::move(session)),
      kernel_(session_.kernel(source, options.name, path)),
      arguments_(arguments),
      local_bytes_(options.local_bytes) {
  const std::vector<gpud::KernelParameter> parameters = kernel_.parameters();
  for (size_t i = 0; i < arguments.size(); ++i) {
    tensors_.push_back(send(i));
    if (i < parameters.size() && parameters[i].is_written) results_.push_back(i);
  }
  std::ranges::stable_partition(results_, [&](size_t i) { return arguments[i].is_zeros(); });
  if (options.grid.empty()) {
    grid_ = {results_.empty() ? 1 : static_cast<int64_t>(tensors_[results_[0]].count())};
  } else {
    grid_ = parse_extents(options.grid, "--grid");
  }
  usual_group_ = choose_group(options.group);
}

// One command line serves files that fix their group and files that cannot.
gpud::Shape StagedKernel::choose_group(const std::string& asked) const {
  gpud::Shape wanted = asked.empty() ? gpud::Shape() : parse_extents(asked, "--group");
  if (std::ranges::count(kernel_.info().fixed_group, 0) == 0) wanted.clear();
  gpud::Shape group = kernel_.check(passed(), threads_in(wanted));
  while (group.size() > grid_.size() && group.back() == 1) group.pop_back();
  return group;
}

gpud::Tensor StagedKernel::send(size_t argument) const {
  const std::vector<gpud::KernelParameter> parameters = kernel_.parameters();
  return arguments_[argument].send_to(
      session_, argument < parameters.size() ? parameters[argument].dtype : std::nullopt);
}

gpud::KernelGrid StagedKernel::threads_in(const gpud::Shape& group) const {
  return {{grid_.begin(), grid_.end()}, group, local_bytes_};
}

double StagedKernel::bytes() const {
  double total = 0;
  for (size_t i = 0; i < tensors_.size(); ++i) {
    if (!arguments_[i].is_scalar())
      total += static_cast<double>(tensors_[i].count() * gpud::size_of(tensors_[i].dtype()));
  }
  return total;
}

bool StagedKernel::takes_group(const gpud::Shape& group) const {
  try {
    kernel_.check(passed(), threads_in(group));
    return true;
  } catch (const gpud::Error&) {
    return false;
  }
}

void StagedKernel::run(const gpud::Shape& group) const {
  kernel_.run(passed(), threads_in(group));
}

gpud::Measurement StagedKernel::measure(const gpud::Shape& group, double seconds) const {
  return kernel_.measure(passed(), threads_in(group), seconds);
}

void StagedKernel::reset() {
  for (const size_t result : results_) tensors_[result] = send(result);
}

}  // namespace gpuctl::kernels
