#pragma once

// A client's indices, made fit for a gather or a scatter. They are checked with no wait for the
// device: kernels pass over a bad one, and a report lets the host find it when it next has to wait.

#include "server/lowering/picks.hpp"

namespace gpud::core::server {

/// Each index, moved to the nearest place of an axis of `extent`.
Expression clipped(const Expression& indices, Term extent);

/// The call's second input, for an axis of `extent`, with each in range. A gather must write every
/// element, or its output would show what the memory held before.
Operand indices_in_range(Builder& builder, const Call& call, Term extent);

/// The same, unless the gather that makes the call's output can check them in its own launch.
Indices indices_for_gather(Builder& builder, const Call& call, Term extent);

/// A vector of them, in which bad indices are out of range.
Operand indices_with_repeats(Builder& builder, const Call& call, Term extent);

/// Likewise, and so are all but the last of equal ones.
Operand indices_for_scatter(Builder& builder, const Call& call, Term extent);

}  // namespace gpud::core::server
