#pragma once

// A product with few results cannot fill a device. Its k is then split among more groups, whose
// sums are added afterwards.

#include "server/lowering/builder.hpp"

namespace gpud::core::server {

/// How many of a tuned kernel's groups a core has the registers for.
int64_t groups_in_core(const Candidate& kernel);

/// How many parts k should have, where a kernel would take so many groups for the whole, and each
/// core should have `groups_per_core`. k is so many `units`, and no part has under `least_units`.
int64_t parts_to_fill(const Limits& limits, Term groups, int64_t groups_per_core, Term units,
                      int64_t least_units);

/// The most parts, up to `most`, that share so many units equally.
int64_t equal_parts(Term units, int64_t most);

/// The matrices with their last axis in so many parts, which make a new first axis.
Operand in_parts_of_k(const Operand& matrices, int64_t parts);

/// Calls `multiply` with room of that dtype for each part's sums, and gives their total.
Operand sum_of_parts(Builder& builder, DType dtype, const Extents& shape, int64_t parts,
                     const std::function<void(const Operand&)>& multiply);

}  // namespace gpud::core::server
