#include "server/lowering/folds.hpp"
#include "server/lowering/lowerings.hpp"

namespace gpud::core::server {

void lower_softmax(Builder& builder, const Call& call) {
  const Folds folds(builder, call);
  const Expression shifted =
      value_of(call, 0, call.accumulator()) - folds.of(Op::max, call.tensor(0));
  const Expression weights = folds.kept({Op::exp, {shifted}});
  const Expression total = folds.of(Op::sum, weights);
  builder.assign(call.output, call.op == Op::softmax ? weights * folds.kept(total.like(1.0) / total)
                                                     : shifted - folds.kept({Op::log, {total}}));
}

}  // namespace gpud::core::server
