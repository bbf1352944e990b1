#pragma once

// Formulas as the macros that skeletons call.

#include "kernels/assembly/source_writer.hpp"

namespace gpud::core::kernels {

/// For a Map, whose threads take several elements at once. `item` is in scope:
///   DECLARE_INPUTS(items)  room for the bits of so many elements of each input
///   FETCH_INPUTS           loads one of each, from INDEX_OF(slot)
///   EVALUATE               declares the values
///   STORE_RESULTS          stores them, to PLACE_OF(slot)
///   OUTPUTS(EACH)          calls EACH with each slot that is stored to
/// FOLDS works out the folds, of type Total, by the skeleton's FOLD. What that has fetched is not
/// fetched again. A value of the whole row is stored only where IS_NEW_PLACE(slot). With a
/// result's dtype it serves other kinds too, and EVALUATE takes the `result` that is in scope.
void define_map(SourceWriter& writer, std::optional<DType> result_dtype = {});

/// As define_map(), for `before`. In place of the stores, VALUE is its last value as `dtype`. Each
/// fold fetches all that it needs, and so does FETCH_INPUTS.
void define_before(SourceWriter& writer, DType dtype);

/// Defines `name`(result), which evaluates a formula for the one element at PLACE_OF(slot). The
/// result has `result_dtype`, and a Rank's skeleton gives its POSITION as a uint.
void define_after(SourceWriter& writer, std::string_view name, const Formula& after,
                  DType result_dtype);

// The variant's packed slots go through the skeleton's LOAD_FROM_PACK(slot) and
// STORE_IN_PACK(slot, bits).

/// Whether the formula needs that dtype's arithmetic, rather than only moving its bits.
bool computes_with(const Formula& formula, DType dtype);

}  // namespace gpud::core::kernels
