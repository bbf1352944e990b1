#include "recurrence.hpp"

#include <algorithm>

namespace gpud::ggml {

Tensor delayed(const Tensor& x, int64_t axis, int64_t length, int64_t steps, float filler) {
  Shape before(static_cast<size_t>(-axis));
  before[0] = steps;
  return gpud::apply("pad", {x.slice(axis, 0, length - steps), Session::of(x).scalar(filler)},
                     {{"before", before}});
}

void Recurrence::run(const NodeReader& node, Tensor state, const Advance& advance) const {
  std::vector<Tensor> outputs;
  std::vector<Tensor> states;
  const int64_t first_kept = tokens - slots + 1;
  for (int64_t first = 0, end = 0; first < tokens; first = end) {
    end = first + (first < first_kept ? stride(first_kept - first) : 1);
    outputs.push_back(advance(first, end, state));
    if (end >= first_kept) states.push_back(state.reshape({-1}));
  }
  if (has_latest_first) std::reverse(states.begin(), states.end());
  const Tensor all_outputs = gpud::apply("concat", outputs, {{"axis", 1}}).reshape({-1});
  if (slots <= tokens) {
    states.insert(states.begin(), all_outputs);
    return node.tensors.store(node.self,
                              gpud::apply("concat", states).reshape(shape_of(node.self)));
  }

  const Tensor all_states = gpud::apply("concat", states);
  node.tensors.keep_in_memory(node.self);
  const Tensor result = node.tensors.load(node.self).reshape({-1});
  const int64_t start =
      has_latest_first ? all_outputs.count() : result.count() - all_states.count();
  node.tensors.write(result.slice(0, 0, all_outputs.count()), "copy", {all_outputs});
  node.tensors.write(result.slice(0, start, start + all_states.count()), "copy", {all_states});
}

}  // namespace gpud::ggml
