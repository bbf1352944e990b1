#pragma once

#include "model.hpp"

namespace gpud::onnx {

/// Groups of the positions of the nodes that are taken. No path leaves a group and comes back to
/// it, and there are as few as that allows, since each costs a round trip.
std::vector<std::vector<size_t>> partition(const Model& model, const std::vector<bool>& is_taken);

/// A node whose graphs read a value that its group neither computes nor takes as a plain input.
/// ONNX Runtime would not pass that value to the group.
std::optional<size_t> find_starved(const Model& model,
                                   const std::vector<std::vector<size_t>>& groups);

}  // namespace gpud::onnx
