#pragma once

// A copy of ONNX Runtime's graph, which is gone before the first input gives it shapes.

#include <map>

#include "known.hpp"

namespace gpud::onnx {

/// A position in Model::values.
using ValueId = size_t;

/// For an optional input or output that is left out.
constexpr ValueId no_value = SIZE_MAX;

struct Graph;

struct NodeAttribute {
  Shape integers;
  std::vector<float> reals;
  std::vector<std::string> texts;
  std::optional<Known> tensor;
  std::shared_ptr<const Graph> graph;
  bool is_readable = true;
};

struct Node {
  std::string op, domain, name;
  int version = 0;  // the opset in which its op last changed
  std::vector<ValueId> inputs, outputs;
  std::vector<ValueId> outer_inputs;  // that its graphs use
  std::map<std::string, NodeAttribute> attributes;

  bool has_input(size_t position) const {
    return position < inputs.size() && inputs[position] != no_value;
  }
  bool has_output(size_t position) const {
    return position < outputs.size() && outputs[position] != no_value;
  }

  const NodeAttribute* find(const std::string& attribute) const {
    const auto found = attributes.find(attribute);
    return found != attributes.end() ? &found->second : nullptr;
  }

  template <class Visit>
  void for_each_input(const Visit& visit) const {
    for (const auto* list : {&inputs, &outer_inputs}) {
      for (const ValueId id : *list) {
        if (id != no_value) visit(id);
      }
    }
  }
};

/// Each node comes after those that compute its inputs.
struct Graph {
  std::vector<ValueId> inputs, outputs;
  std::vector<Node> nodes;
};

struct Declaration {
  std::string name;
  std::optional<DType> dtype;  // nothing unless it is a tensor of one of gpud's
  Shape shape;                 // with -1 for unknown extents; empty if the rank is unknown too
  std::shared_ptr<const Known> constant;
  bool is_weight = false;  // even in an outline, which copies only small constants
};

struct Model {
  std::vector<Declaration> values;
  Graph main;
};

}  // namespace gpud::onnx
