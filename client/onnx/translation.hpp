#pragma once

#include <functional>

#include "model.hpp"
#include "value.hpp"

namespace gpud::onnx {

class Walk;

/// A node, with the values of its inputs.
class Call {
 public:
  Call(Walk& walk, const Node& node) : walk_(walk), node_(node) {}

  const Node& node() const { return node_; }
  int version() const { return node_.version; }

  bool has(size_t input) const { return node_.has_input(input); }
  const Value& operator[](size_t input) const;

  /// From that one on.
  Values inputs(size_t first = 0) const;

  /// Its result is converted to this, if it is not so already.
  DType output_dtype(size_t output = 0) const;
  const Declaration& declaration(ValueId id) const;

  bool has(const char* attribute) const { return node_.find(attribute) != nullptr; }
  int64_t integer(const char* attribute, int64_t usual) const;
  double real(const char* attribute, double usual) const;
  std::string text(const char* attribute, const std::string& usual) const;
  Shape integers(const char* attribute, const Shape& usual = {}) const;

  // These give what a value holds. The run's program then depends on that, and where the device
  // computes it, that costs a round trip. Which a node calls must not depend on Value::known(),
  // since answers go by their order.
  Known contents(const Value& value) const;
  Shape integers(size_t input) const { return contents((*this)[input]).values<int64_t>(); }
  std::vector<double> reals(size_t input) const {
    return contents((*this)[input]).values<double>();
  }
  int64_t integer(size_t input) const;
  double real(size_t input) const;

  /// A run may go on with the last run's answer, and check it later. So each answer must be one
  /// that some inputs of these shapes would give, which bounds the work of a wrong guess.
  Known guessable_contents(const Value& value) const;

  /// A list that older opsets have as an attribute, and later ones as an input.
  Shape integers(const char* attribute, size_t input) const {
    return has(input) ? integers(input) : integers(attribute);
  }

  Value constant(Known known) const;

  /// A u32 that differs for each node and run. With the attribute `seed`, each session gives the
  /// same ones.
  Value seed() const;

  /// The outputs of one of the node's graphs.
  Values run(const char* attribute, const Values& inputs) const;

 private:
  Walk& walk_;
  const Node& node_;
};

/// Why a node cannot be translated, or null.
using Objection = const char* (*)(const Model& model, const Node& node);

struct Translation {
  /// `readable` names the attributes that it takes, between spaces. One that it takes with only
  /// some values has those after it, as in "mode=edge|wrap".
  template <class Function>
  Translation(const char* name, const char* readable, Function function, Objection check = nullptr)
      : op(name),
        attributes(readable),
        translate([function](const Call& call) -> Values { return {function(call)}; }),
        objection(check) {}

  const char* op;
  const char* attributes;
  std::function<Values(const Call&)> translate;
  Objection objection;
};

using Translations = std::vector<Translation>;

// Each is in the file of its name, in ops/.
Translations attention_ops();
Translations control_ops();
Translations convolution_ops();
Translations creation_ops();
Translations detection_ops();
Translations elementwise_ops();
Translations indexing_ops();
Translations movement_ops();
Translations norm_ops();
Translations pool_ops();
Translations product_ops();
Translations quantized_ops();
Translations recurrent_ops();
Translations reduction_ops();
Translations resizing_ops();

/// All of those, by op.
const std::map<std::string, Translation>& translations();

/// Empty if the node can be translated for that device.
std::string objection_to(const Model& model, const Node& node, const DeviceInfo& device);

}  // namespace gpud::onnx
