#pragma once

#include "model.hpp"

namespace gpud::onnx {

/// Groups of the positions of the nodes that are taken. No path leaves a group and comes back to
/// it, and there are as few as that allows, since each costs a round trip.
std::vector<std::vector<size_t>> partition(const Model& model, const std::vector<bool>& is_taken);

}  // namespace gpud::onnx
