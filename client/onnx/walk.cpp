#include "walk.hpp"

#include "translation.hpp"

namespace gpud::onnx {

void Walk::translate(const Node& node, const Answers& answers) {
  answers_ = &answers;
  questions_ = 0;
  node_number_ = static_cast<uint32_t>(&node - model_.main.nodes.data());
  draws_ = 0;
  translate(node);
}

void Walk::translate(const Node& node) {
  try {
    const Call call(*this, node);
    const std::optional<Value> attended = attention_.follow(call);
    const Values results =
        attended ? Values{*attended} : translations().at(node.op).translate(call);
    for (size_t output = 0; output < node.outputs.size(); ++output) {
      if (!node.has_output(output)) continue;
      if (output >= results.size()) refuse("it has no output " + std::to_string(output));
      values_[node.outputs[output]] = results[output].as(call.output_dtype(output));
    }
  } catch (const Error& error) {
    throw Error(error.status(),
                node.op + (node.name.empty() ? "" : " '" + node.name + "'") + ": " + error.what());
  }
}

const Value& Walk::value(ValueId id) const {
  const std::optional<Value>& value = values_.at(id);
  if (!value) throw Error(GPUD_ERROR_INTERNAL, "nothing gives " + model_.values[id].name);
  return *value;
}

Known Walk::contents(const Value& value, bool is_guessable) {
  const size_t number = questions_++;
  if (const auto answer = answers_->find(number); answer != answers_->end()) return answer->second;
  if (value.count() == 0) return {value.dtype(), value.shape(), {}};
  if (value.known() == nullptr)
    throw Question{number, value, is_guessable};  // NOLINT(hicpp-exception-baseclass)
  consulted_ |= value.sources();
  return *value.known();
}

Value Walk::seed(std::optional<double> given) {
  // This keeps neighbouring seeds from giving each other's runs.
  constexpr uint32_t spread = 0x9e3779b9;
  const uint32_t own =
      (given ? static_cast<uint32_t>(std::hash<double>()(*given)) : node_number_ << 16U) + draws_++;
  return seeds_.value().at(0, given ? 0 : 1) + static_cast<double>(own * spread);
}

Values Walk::run(const Graph& graph, const Values& inputs) {
  if (inputs.size() != graph.inputs.size()) refuse("its graph takes another number of inputs");
  for (size_t i = 0; i < inputs.size(); ++i) values_[graph.inputs[i]] = inputs[i];
  for (const Node& node : graph.nodes) translate(node);
  Values outputs;
  for (const ValueId id : graph.outputs) outputs.push_back(value(id));
  return outputs;
}

}  // namespace gpud::onnx
