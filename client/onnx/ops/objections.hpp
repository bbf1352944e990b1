#pragma once

#include "model.hpp"

namespace gpud::onnx {

/// For an op that is done in f32, where cutting off the fraction could leave an integer one short.
inline const char* takes_integers(const Model& model, const Node& node) {
  return is_float(model.values[node.inputs.at(0)].dtype.value()) ? nullptr : "it takes integers";
}

}  // namespace gpud::onnx
