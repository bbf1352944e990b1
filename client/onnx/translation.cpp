#include "translation.hpp"

#include <sstream>

#include "walk.hpp"

namespace gpud::onnx {
namespace {

/// A later opset may change what an op means.
constexpr int newest_opset = 27;

template <class Item>
Item only_one(const std::vector<Item>& items) {
  if (items.size() != 1)
    refuse("it takes one number where it was given " + std::to_string(items.size()));
  return items[0];
}

std::string objection_to(const std::string& name, const NodeAttribute& attribute,
                         const char* readable) {
  std::istringstream entries(readable);
  for (std::string entry; attribute.is_readable && entries >> entry;) {
    if (entry == name) return "";
    if (entry.rfind(name + '=', 0) != 0) continue;
    const std::string choices = '|' + entry.substr(name.size() + 1) + '|';
    std::vector<std::string> given = attribute.texts;
    for (const int64_t integer : attribute.integers) given.push_back(std::to_string(integer));
    const auto other = std::find_if(given.begin(), given.end(), [&](const std::string& one) {
      return choices.find('|' + one + '|') == std::string::npos;
    });
    return other == given.end() ? "" : "its " + name + " is " + *other;
  }
  return "it has the attribute " + name;
}

std::string objection_to(const Model& model, const std::vector<ValueId>& values,
                         const DeviceInfo& device) {
  for (const ValueId id : values) {
    if (id == no_value) continue;
    const auto& [name, dtype, shape, constant, is_weight] = model.values[id];
    if (!dtype) return "it takes or gives what is no tensor of gpud's dtypes";
    if (!device.supports(*dtype)) return device.id + " lacks " + name_of(*dtype);
    if (shape.size() > GPUD_MAX_RANK) return "it has a tensor of too many dimensions";
  }
  return "";
}

std::string objection_to(const Model& model, const Graph& graph, const DeviceInfo& device) {
  for (const Node& node : graph.nodes) {
    if (const std::string reason = objection_to(model, node, device); !reason.empty())
      return "of its " + node.op + ", " + reason;
  }
  return objection_to(model, graph.outputs, device);
}

}  // namespace

const Value& Call::operator[](size_t input) const {
  if (!has(input)) refuse("it lacks input " + std::to_string(input));
  return walk_.value(node_.inputs[input]);
}

Values Call::inputs(size_t first) const {
  Values values;
  for (size_t input = first; input < node_.inputs.size(); ++input) values.push_back((*this)[input]);
  return values;
}

const Declaration& Call::declaration(ValueId id) const {
  return walk_.model().values.at(id);
}

DType Call::output_dtype(size_t output) const {
  return declaration(node_.outputs.at(output)).dtype.value();
}

int64_t Call::integer(const char* attribute, int64_t usual) const {
  return has(attribute) ? only_one(integers(attribute)) : usual;
}

double Call::real(const char* attribute, double usual) const {
  return has(attribute) ? only_one(node_.find(attribute)->reals) : usual;
}

std::string Call::text(const char* attribute, const std::string& usual) const {
  return has(attribute) ? only_one(node_.find(attribute)->texts) : usual;
}

Shape Call::integers(const char* attribute, const Shape& usual) const {
  return has(attribute) ? node_.find(attribute)->integers : usual;
}

Known Call::contents(const Value& value) const {
  return walk_.contents(value, false);
}

Known Call::guessable_contents(const Value& value) const {
  return walk_.contents(value, true);
}

int64_t Call::integer(size_t input) const {
  return only_one(integers(input));
}

double Call::real(size_t input) const {
  return only_one(reals(input));
}

Value Call::constant(Known known) const {
  return {walk_.session(), std::move(known)};
}

Value Call::seed() const {
  return walk_.seed(has("seed") ? std::optional(real("seed", 0)) : std::nullopt);
}

Values Call::run(const char* attribute, const Values& inputs) const {
  return walk_.run(*node_.attributes.at(attribute).graph, inputs);
}

const std::map<std::string, Translation>& translations() {
  static const std::map<std::string, Translation> all = [] {
    std::map<std::string, Translation> by_op;
    for (const auto family :
         {attention_ops, control_ops, convolution_ops, creation_ops, detection_ops, elementwise_ops,
          indexing_ops, movement_ops, norm_ops, pool_ops, product_ops, quantized_ops, recurrent_ops,
          reduction_ops, resizing_ops}) {
      for (const Translation& translation : family()) by_op.emplace(translation.op, translation);
    }
    return by_op;
  }();
  return all;
}

std::string objection_to(const Model& model, const Node& node, const DeviceInfo& device) {
  if (!node.domain.empty() && node.domain != "ai.onnx") return "it is of the domain " + node.domain;
  const auto found = translations().find(node.op);
  if (found == translations().end()) return "gpud lacks that op";
  if (node.version > newest_opset) return "it is of opset " + std::to_string(node.version);
  const Translation& translation = found->second;
  for (const auto* values : {&node.inputs, &node.outputs}) {
    if (std::string reason = objection_to(model, *values, device); !reason.empty()) return reason;
  }
  for (const auto& [name, attribute] : node.attributes) {
    std::string reason = objection_to(name, attribute, translation.attributes);
    if (reason.empty() && attribute.graph) reason = objection_to(model, *attribute.graph, device);
    if (!reason.empty()) return reason;
  }
  const char* own = translation.objection != nullptr ? translation.objection(model, node) : nullptr;
  return own != nullptr ? own : "";
}

}  // namespace gpud::onnx
