#pragma once

#include "server/lowering/planner.hpp"

namespace gpud::core::server {

/// Computes the product into `output`, which no factor overlaps. True if the same task also applied
/// `epilogue`, whose only product this is, and whose operands do not overlap the output.
bool multiply(Planner& planner, const Operand& output, const Product& product,
              const Listing* epilogue);

}  // namespace gpud::core::server
