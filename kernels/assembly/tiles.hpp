#pragma once

// The tiles that a product or attention may be computed in.

#include <string>

#include "kernels/assembly/variant.hpp"
#include "kernels/tasks/workload.hpp"

namespace gpud::core::kernels {

/// The smallest tile has so many.
constexpr uint64_t least_tile_threads = 32;

/// The numbers of the tiles that are worth timing on this target, the likeliest winner first.
std::vector<KernelNumber> candidate_tiles(Workload workload, const Target& target);

/// A candidate of skeletons/slabs.cl, fitted to so many columns and to the target's subgroups.
Tile block_tile(Tile tile, int64_t vectors, const Target& target);

/// `number` is not 0. An attention's tile has the depth of the heads that it was made for.
const Tile& numbered_tile(KernelNumber number);

/// For a matmul whose factors both have their rows along k, as a layer's input and weight do. Its
/// slabs take whole cache lines of them, where there are registers for that.
Tile tile_along_k(Tile tile);

/// A tile whose layout is left to the driver may be narrowed as far as this, to the width that
/// leaves the fewest cores idle. That changes the order of no sum.
int least_columns(const Tile& tile);
Tile narrowed_to_fill(Tile tile, const MatmulProblem& problem, const Target& target);

/// A tile of the portable kernel that suits the problem. Throws if none fits the target.
Tile default_tile(const MatmulProblem& problem, const Target& target);
Tile convolution_tile(int64_t outputs, int64_t pixels, const Target& target);

/// Such as "wgmma 128x256x64/256". No two candidates for one job share a name.
std::string name_of(const Tile& tile);

/// The bytes of shared memory that a kernel of kernels/ptx takes; 0 for any other.
uint64_t arena_size(Skeleton skeleton, const Tile& tile);

}  // namespace gpud::core::kernels
