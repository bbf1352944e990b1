// The ops that the library composes, on the calls that `gpuctl verify` makes.

#include "conformance/checks.hpp"
#include "reference/samples.hpp"

namespace gpud::test {
namespace {

bool may_be_refused(const Rig& rig, const Call& call, DType dtype, const std::string& error) {
  if (error.find("not defined for") != std::string::npos)
    return dtype == DType::boolean || (call.op == "bitwise_invert" && is_float(dtype));
  // As the manual says, these need f64 and i64.
  if (call.op == "linspace" && !is_float(dtype) && !rig.device.supports(DType::f64))
    return is_error(error, "unsupported", "f64");
  return call.op == "argsort" && !rig.device.supports(DType::i64) &&
         is_error(error, "unsupported", "i64");
}

TEST_CASE("every composed op is right") {
  FOR_EACH_DEVICE();
  std::vector<DType> dtypes(usual_composed_dtypes.begin(), usual_composed_dtypes.end());
  if (rig.device.kind == "cpu") dtypes = rig.dtypes();  // where nothing is compiled
  const size_t step = is_sampling() ? 23 : 1;
  size_t count = 0;
  for (const DType dtype : dtypes) {
    if (!rig.device.supports(dtype)) continue;
    for (const Call& call : composed_calls(rig.random, dtype)) {
      if (++count % step != 0) continue;
      std::string found;
      const std::string error = error_of([&] { found = difference_on(rig.session, call); });
      INFO(describe(call) << ": " << (found.empty() ? error : found));
      CHECK((found == "none" || may_be_refused(rig, call, dtype, error)));
    }
  }
}

}  // namespace
}  // namespace gpud::test
