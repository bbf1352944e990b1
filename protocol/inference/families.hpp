#pragma once

#include "protocol/ops/families/arange.hpp"
#include "protocol/ops/families/attention.hpp"
#include "protocol/ops/families/concat.hpp"
#include "protocol/ops/families/convolution.hpp"
#include "protocol/ops/families/dequantize.hpp"
#include "protocol/ops/families/elementwise.hpp"
#include "protocol/ops/families/extremum.hpp"
#include "protocol/ops/families/full.hpp"
#include "protocol/ops/families/index_copy.hpp"
#include "protocol/ops/families/indexed_matmul.hpp"
#include "protocol/ops/families/matmul.hpp"
#include "protocol/ops/families/moment.hpp"
#include "protocol/ops/families/norm.hpp"
#include "protocol/ops/families/pad.hpp"
#include "protocol/ops/families/pool.hpp"
#include "protocol/ops/families/quantized_matmul.hpp"
#include "protocol/ops/families/ranking.hpp"
#include "protocol/ops/families/reduction.hpp"
#include "protocol/ops/families/resize.hpp"
#include "protocol/ops/families/rotary.hpp"
#include "protocol/ops/families/scan.hpp"
#include "protocol/ops/families/softmax.hpp"
#include "protocol/ops/families/take.hpp"
#include "protocol/ops/families/take_along_axis.hpp"
#include "protocol/ops/families/user_kernel.hpp"

namespace gpud::core {

/// Calls `visitor` with an instance of the descriptor of the op's family.
template <class Visitor>
auto visit_family(Op op, const Visitor& visitor) {
  switch (info(op).family) {
#define GPUD_FAMILY(name, Descriptor) \
  case Family::name:                  \
    return visitor(families::Descriptor{});
#include "protocol/ops/ops.def"
  }
  fail(ErrorKind::internal, "an op has no family");
}

}  // namespace gpud::core
