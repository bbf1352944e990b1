#include "server/verify/faults.hpp"

#include <algorithm>

#include "reference/samples.hpp"
#include "server/trials/trials.hpp"
#include "server/verify/comparison.hpp"

namespace gpud::core::server {
namespace {

/// Only products have kernels beside the portable one, and they are the ops that take `fast`.
bool has_several_kernels(Op op) {
  return info(op).attributes.find(info(AttributeKey::fast).name) != std::string_view::npos;
}

/// The trial calls are small, so this is how they reach the kernel for large products.
std::optional<Limits> with_large_kernel(Limits limits, DType dtype) {
  const auto large = limits.tuning.find({Workload::Kind::large_matmul, dtype});
  if (large == limits.tuning.end()) return std::nullopt;
  limits.tuning[{Workload::Kind::small_matmul, dtype}] = large->second;
  return limits;
}

std::vector<std::pair<Op, DType>> list_checks() {
  std::vector<std::pair<Op, DType>> checks;
  for (int64_t number = 0; number < std::ssize(dtype_table); ++number) {
    const DType dtype = dtype_from_number(number);
    const std::set<std::string> tried = reference::tried_ops(static_cast<gpud::DType>(dtype));
    for (size_t row = 0; row < op_count(); ++row) {
      const auto op = static_cast<Op>(row);
      if (tried.contains(std::string(info(op).name))) checks.emplace_back(op, dtype);
    }
  }
  std::ranges::stable_partition(checks, [](const auto& check) {
    return check.second == DType::f32 || check.second == DType::f16 || is_quantized(check.second);
  });
  return checks;
}

}  // namespace

std::optional<Fault> find_fault(const Assignment& assignment, OpenDevice& open, DTypeSet offered,
                                Op op, DType dtype, Limits limits, bool quick) {
  DeviceInfo device = open.info;
  device.dtypes = offered;
  const auto error_with = [&](const char* kernels, const Limits& tried) {
    const std::string name = text(info(op).name, ' ', dtype, " with ", kernels);
    std::optional<Error> error = run_trial(assignment, name, [&] {
      Runner runner(*open.device, device, open.pool, tried);
      compare_with_reference(runner, op, dtype, quick);
    });
    if (error && error->kind() != ErrorKind::internal) throw Error(*error);
    return error;
  };

  limits.portable_dtypes = {};
  std::optional<Error> error = error_with("the usual kernels", limits);
  if (const auto large = with_large_kernel(limits, dtype);
      large && op == Op::matmul && !quick && !error) {
    error = error_with("the large kernel", *large);
  }
  if (!error) return std::nullopt;
  limits.portable_dtypes = DTypeSet::all();
  return Fault{error->what(),
               !has_several_kernels(op) || error_with("the portable kernels", limits).has_value()};
}

const std::vector<std::pair<Op, DType>>& all_checks() {
  static const std::vector<std::pair<Op, DType>> checks = list_checks();
  return checks;
}

}  // namespace gpud::core::server
