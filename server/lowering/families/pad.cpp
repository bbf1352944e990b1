#include "protocol/ops/families/pad.hpp"

#include "server/lowering/lowerings.hpp"
#include "server/lowering/padding.hpp"

namespace gpud::core::server {

void lower_pad(Builder& builder, const Call& call) {
  const DType dtype = call.output.dtype();
  pad_into(builder, call.output, call.tensor(0),
           families::Pad::widths(*call.attributes, AttributeKey::before, call.output.rank()),
           call.inputs.size() > 1 ? value_of(call, 1, dtype) : Expression(false, dtype));
}

}  // namespace gpud::core::server
