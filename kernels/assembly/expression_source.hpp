#pragma once

#include "kernels/assembly/source_writer.hpp"

namespace gpud::core::kernels {

/// Defines the variant's expression as the macros that skeletons call, with `item` in scope:
///   DECLARE_INPUTS       room for the bits of each input's ITEMS elements
///   FETCH_INPUTS         loads one of each, from INDEX_OF(slot)
///   EVALUATE             declares the values
///   STORE_RESULT(index)  stores the last
/// If it has folds, FOLDS works them out by the macros of rows.cl, and fetches what they need.
void define_expression(SourceWriter& writer);

}  // namespace gpud::core::kernels
