// The steps are written out one after another. The inputs' part of all gates is one product before
// them.

#include "translation.hpp"

namespace gpud::onnx {
namespace {

constexpr size_t bias_input = 3, lengths_input = 4, first_state_input = 5, peepholes_input = 7;

/// One direction of a layer.
class Cell {
 public:
  Cell(const Call& call, int64_t direction, const std::vector<std::string>& usual_activations)
      : call_(call),
        direction_(direction),
        recurrence_(call[2].at(0, direction).widened().turned()),
        width_(recurrence_.extent(0)),
        activations_(usual_activations) {
    const NodeAttribute* given = call.node().find("activations");
    if (given == nullptr) return;
    const size_t first = static_cast<size_t>(direction) * activations_.size();
    if (given->texts.size() < first + activations_.size()) refuse("it has too few activations");
    for (size_t i = 0; i < activations_.size(); ++i) activations_[i] = given->texts[first + i];
  }

  int64_t width() const { return width_; }

  /// Of rows that have all the gates.
  Value gate(const Value& all, int64_t first, int64_t count = 1) const {
    return all.part(-1, first * width_, count * width_);
  }

  /// With the recurrence's bias.
  Value recur(const Value& hidden, int64_t first_gate, int64_t gates) const {
    const Value sums = compute("matmul", {hidden, gate(recurrence_, first_gate, gates)});
    return call_.has(bias_input) ? sums + gate(biases(1), first_gate, gates) : sums;
  }

  Value from_inputs(const Value& x) const {
    const Value sums = compute("matmul", {x, call_[1].at(0, direction_).widened().turned()});
    return call_.has(bias_input) ? sums + biases(0) : sums;
  }

  Value activate(size_t which, const Value& x, bool clips = true) const {
    const std::string& name = activations_[which];
    const double bound = call_.real("clip", 0);
    return compute(name == "Sigmoid" ? "sigmoid"
                   : name == "Tanh"  ? "tanh"
                                     : "relu",
                   {clips && call_.has("clip") ? clip(x, -bound, bound) : x});
  }

  Value with_peephole(const Value& x, int64_t which, const Value& memory) const {
    if (!call_.has(peepholes_input)) return x;
    return x + gate(call_[peepholes_input].at(0, direction_).widened(), which) * memory;
  }

  bool resets_last() const { return call_.integer("linear_before_reset", 0) != 0; }

 private:
  Value biases(int64_t half) const {
    const int64_t length = recurrence_.extent(1);
    return call_[bias_input].at(0, direction_).part(0, half * length, length).widened();
  }

  const Call& call_;
  int64_t direction_;
  Value recurrence_;
  int64_t width_;
  std::vector<std::string> activations_;
};

/// Gives the next states, of which the first is the hidden one.
using Step = Values (*)(const Cell& cell, const Value& input, const Values& states);

Values plain_step(const Cell& cell, const Value& input, const Values& states) {
  return {cell.activate(0, input + cell.recur(states[0], 0, 1))};
}

Values gated_step(const Cell& cell, const Value& input, const Values& states) {
  const Value& hidden = states[0];
  const Value gates = cell.activate(0, cell.gate(input, 0, 2) + cell.recur(hidden, 0, 2));
  const Value update = cell.gate(gates, 0);
  const Value reset = cell.gate(gates, 1);
  const Value recalled =
      cell.resets_last() ? reset * cell.recur(hidden, 2, 1) : cell.recur(reset * hidden, 2, 1);
  return {(update.like(1) - update) * cell.activate(1, cell.gate(input, 2) + recalled) +
          update * hidden};
}

Values long_memory_step(const Cell& cell, const Value& input, const Values& states) {
  const Value gates = input + cell.recur(states[0], 0, 4);
  const auto opening = [&](int64_t which, const Value& memory) {
    return cell.activate(0, cell.with_peephole(cell.gate(gates, which), which, memory));
  };
  const Value memory = opening(2, states[1]) * states[1] +
                       opening(0, states[1]) * cell.activate(1, cell.gate(gates, 3));
  return {opening(1, memory) * cell.activate(2, memory, false), memory};
}

/// The outputs of one direction, with time and then the batch first.
Values run_steps(const Call& call, const Cell& cell, Step step, const Value& x, Values states,
                 bool goes_back) {
  const Value inputs = cell.from_inputs(x);
  const int64_t steps = x.extent(0);
  const Value zero = x.like(0);
  std::optional<Value> lengths;
  if (call.has(lengths_input)) lengths = required_up_to(call[lengths_input], steps).expanded(1);
  const auto lasts_past = [&](int64_t time) { return lengths.value() > static_cast<double>(time); };
  Values outputs;
  for (int64_t done = 0; done < steps; ++done) {
    const int64_t time = goes_back ? steps - 1 - done : done;
    Values next = step(cell, inputs.at(0, time), states);
    outputs.push_back(lengths ? where(lasts_past(time), next[0], zero) : next[0]);
    for (size_t i = 0; i < next.size() && lengths; ++i)
      next[i] = where(lasts_past(time), next[i], states[i]);
    states = next;
  }
  if (goes_back) std::reverse(outputs.begin(), outputs.end());
  Values results{steps > 0 ? stack(outputs, 0) : zero.broadcast({0, x.extent(1), cell.width()})};
  for (const Value& state : states)
    results.push_back(lengths ? where(lasts_past(0), state, zero) : state);
  return results;
}

void check_shapes(const Call& call, const Value& x, int64_t ways, int64_t gates) {
  if (x.rank() != 3) refuse("its input must have three dimensions");
  const int64_t batch = x.extent(1);
  const int64_t width = call.integer("hidden_size", call[2].extent(-1));
  const int64_t rows = count_of({gates, width});
  const Shape state =
      call.integer("layout", 0) != 0 ? Shape{batch, ways, width} : Shape{ways, batch, width};
  const std::pair<const char*, Shape> inputs[]{{"W", {ways, rows, x.extent(2)}},
                                               {"R", {ways, rows, width}},
                                               {"B", {ways, count_of({2, rows})}},
                                               {"sequence_lens", {batch}},
                                               {"initial_h", state},
                                               {"initial_c", state},
                                               {"P", {ways, count_of({3, width})}}};
  size_t input = 0;
  for (const auto& [name, shape] : inputs) {
    if (call.has(++input)) require_shape(name, call[input], shape);
  }
}

auto layer_of(Step step, int64_t gates, size_t state_count,
              const std::vector<std::string>& activations) {
  return [=](const Call& call) {
    const int64_t batch_axis = call.integer("layout", 0) != 0 ? 0 : 1;
    const Value x = call[0].widened().with_axis_moved(batch_axis, 1);
    const std::string direction = call.text("direction", "forward");
    const int64_t ways = direction == "bidirectional" ? 2 : 1;
    check_shapes(call, x, ways, gates);
    std::vector<Values> by_output(1 + state_count);
    for (int64_t way = 0; way < ways; ++way) {
      const Cell cell(call, way, activations);
      Values states;
      for (size_t input = first_state_input; states.size() < state_count; ++input) {
        states.push_back(call.has(input) ? call[input].at(1 - batch_axis, way).widened()
                                         : x.like(0).broadcast({x.extent(1), cell.width()}));
      }
      const Values results =
          run_steps(call, cell, step, x, states, way == 1 || direction == "reverse");
      for (size_t output = 0; output < results.size(); ++output)
        by_output[output].push_back(results[output]);
    }
    Values outputs{stack(by_output[0], 1).with_axis_moved(2, 2 * batch_axis)};
    for (size_t state = 1; state <= state_count; ++state)
      outputs.push_back(stack(by_output[state], 1 - batch_axis));
    return outputs;
  };
}

}  // namespace

#define GPUD_SHARED \
  "activations=Sigmoid|Tanh|Relu clip direction=forward|reverse|bidirectional hidden_size layout"

Translations recurrent_ops() {
  return {
      {"RNN", GPUD_SHARED, layer_of(plain_step, 1, 1, {"Tanh"})},
      {"GRU", GPUD_SHARED " linear_before_reset", layer_of(gated_step, 3, 1, {"Sigmoid", "Tanh"})},
      {"LSTM", GPUD_SHARED " input_forget=0",
       layer_of(long_memory_step, 4, 2, {"Sigmoid", "Tanh", "Tanh"})}};
}

}  // namespace gpud::onnx
