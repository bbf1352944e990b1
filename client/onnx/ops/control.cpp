// The client follows the branches and writes out the rounds, so a program has neither.

#include <set>

#include "translation.hpp"

namespace gpud::onnx {
namespace {

constexpr int64_t most_rounds = 1 << 20;

bool is_true(const Call& call, const Value& condition) {
  const Shape values = call.contents(condition).values<int64_t>();
  if (values.size() != 1) refuse("its condition is not one value");
  return values[0] != 0;
}

const Graph& body_of(const Node& node) {
  return *node.attributes.at("body").graph;
}

/// What a body gave for one of its outputs, in all the rounds.
Value gathered(const Call& call, size_t output, const Values& rounds, int64_t axis) {
  if (!rounds.empty()) return stack(rounds, axis);
  const Declaration& declared = call.declaration(body_of(call.node()).outputs[output]);
  Shape shape = declared.shape;
  std::replace(shape.begin(), shape.end(), -1, 0);
  shape.insert(shape.begin() + static_cast<ptrdiff_t>(resolve_axis(axis, shape.size() + 1)), 0);
  return call.constant({declared.dtype.value(), shape, {}});
}

Values loop(const Call& call) {
  const int64_t limit = call.has(size_t{0}) ? call.integer(size_t{0}) : INT64_MAX;
  Values carried = call.inputs(2);
  const size_t first_gathered = 1 + carried.size();
  std::vector<Values> rounds(body_of(call.node()).outputs.size());
  bool goes_on = !call.has(1) || is_true(call, call[1]);
  for (int64_t round = 0; round < limit && goes_on; ++round) {
    if (round == most_rounds) refuse("it has over " + std::to_string(most_rounds) + " rounds");
    const auto scalar = [&](size_t input, DType dtype, int64_t value) {
      const size_t rank = call.declaration(body_of(call.node()).inputs.at(input)).shape.size();
      return call.constant(Known::of(dtype, Shape(rank, 1), Shape{value}));
    };
    carried.insert(carried.begin(), {scalar(0, DType::i64, round), scalar(1, DType::boolean, 1)});
    const Values results = call.run("body", carried);
    goes_on = is_true(call, results.at(0));
    carried.assign(results.begin() + 1, results.begin() + static_cast<ptrdiff_t>(first_gathered));
    for (size_t output = first_gathered; output < results.size(); ++output)
      rounds[output].push_back(results[output]);
  }
  for (size_t output = first_gathered; output < rounds.size(); ++output)
    carried.push_back(gathered(call, output, rounds[output], 0));
  return carried;
}

/// The client would have to wait for each round.
const char* ends_by_its_results(const Model& /*model*/, const Node& node) {
  const Graph& body = body_of(node);
  if (body.inputs.size() < 2 || body.outputs.size() + 1 < body.inputs.size())
    return "its body does not suit it";
  std::set<ValueId> from_results(body.inputs.begin() + 2, body.inputs.end());
  for (const Node& inner : body.nodes) {
    inner.for_each_input([&](ValueId id) {
      if (from_results.count(id) > 0)
        from_results.insert(inner.outputs.begin(), inner.outputs.end());
    });
  }
  return from_results.count(body.outputs[0]) > 0 ? "its condition depends on its results" : nullptr;
}

Values scan(const Call& call) {
  const Values given = call.inputs();
  const auto scanned = static_cast<size_t>(call.integer("num_scan_inputs", 0));
  if (scanned == 0 || scanned > given.size()) refuse("it has no inputs to scan");
  const size_t state_count = given.size() - scanned;
  const auto item = [&](const char* attribute, size_t position) {
    const Shape list = call.integers(attribute);
    return position < list.size() ? list[position] : 0;
  };
  Values carried(given.begin(), given.begin() + static_cast<ptrdiff_t>(state_count));
  std::vector<Values> rounds(body_of(call.node()).outputs.size());
  const int64_t length = given[state_count].extent(item("scan_input_axes", 0));
  for (int64_t round = 0; round < length; ++round) {
    for (size_t i = 0; i < scanned; ++i) {
      const Value& sequence = given[state_count + i];
      if (sequence.extent(item("scan_input_axes", i)) != length)
        refuse("its sequences differ in length");
      carried.push_back(
          sequence.at(item("scan_input_axes", i),
                      item("scan_input_directions", i) != 0 ? length - 1 - round : round));
    }
    const Values results = call.run("body", carried);
    carried.assign(results.begin(), results.begin() + static_cast<ptrdiff_t>(state_count));
    for (size_t output = state_count; output < results.size(); ++output)
      rounds[output].push_back(results[output]);
  }
  for (size_t output = state_count; output < rounds.size(); ++output) {
    if (item("scan_output_directions", output - state_count) != 0)
      std::reverse(rounds[output].begin(), rounds[output].end());
    carried.push_back(
        gathered(call, output, rounds[output], item("scan_output_axes", output - state_count)));
  }
  return carried;
}

}  // namespace

Translations control_ops() {
  return {{"If", "then_branch else_branch",
           [](const Call& call) {
             return call.run(is_true(call, call[0]) ? "then_branch" : "else_branch", {});
           }},
          {"Loop", "body", loop, ends_by_its_results},
          {"Scan",
           "body num_scan_inputs scan_input_axes scan_input_directions scan_output_axes "
           "scan_output_directions",
           scan, [](const Model&, const Node& node) {
             return node.version < 9 ? "it is of opset 8" : nullptr;
           }}};
}

}  // namespace gpud::onnx
