#pragma once

#include "server/lowering/builder.hpp"

namespace gpud::core::server {

/// Items sorted by their indices into tiles, each of which has items of one index only. All three
/// are i32.
struct Grouping {
  Operand places;   // of each item, among all the tiles' rows
  Operand sources;  // [tiles, rows]: what the item there came with, or else 0
  Operand indices;  // of each tile, or -1 for one that is not needed
};

/// `indices` is a vector, with each below `count`, and `sources` has its shape. The work grows as
/// the square of their length.
Grouping group_in_tiles(Builder& builder, const Operand& indices, const Operand& sources,
                        Term count, int64_t tile_rows);

}  // namespace gpud::core::server
