#pragma once

#include "server/device/open_device.hpp"

namespace gpud::core::server {

/// How a device got an op wrong in one dtype.
struct Fault {
  std::string error;
  bool is_withdrawn;  // or else the portable kernel got it right
};

/// Compares an op with the reference, using only the `offered` dtypes. `limits` holds the kernels
/// to try. Throws for an error that is no fault of the device's.
std::optional<Fault> find_fault(const Assignment& assignment, OpenDevice& open, DTypeSet offered,
                                Op op, DType dtype, Limits limits, bool quick);

/// Every op in every dtype that it could take, with the dtypes that are used most first.
const std::vector<std::pair<Op, DType>>& all_checks();

}  // namespace gpud::core::server
