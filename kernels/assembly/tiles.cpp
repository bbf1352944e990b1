#include "kernels/assembly/tiles.hpp"

#include <algorithm>
#include <utility>

#include "base/bytes.hpp"

namespace gpud::core::kernels {
namespace {

struct Entry {
  Workload::Kind kind;  // that it is likely to win; each matmul tile is a candidate for both sizes
  Tile tile;
};

constexpr Entry for_matmul(Tile tile) {
  return {Workload::Kind::large_matmul, tile};
}

/// Its engine's likeliest winner where the larger tiles would be too few to fill the device.
constexpr Entry for_small_matmul(Tile tile) {
  return {Workload::Kind::small_matmul, tile};
}

constexpr Entry for_attention(Engine engine, int rows, int columns, int stages) {
  return {Workload::Kind::attention, {engine, rows, columns, 128, 2 * rows, 0, stages}};
}

constexpr Entry for_blocks(Engine engine, int rows, int depth, int threads, int across) {
  return {Workload::Kind::block_matmul, {engine, rows, 64, depth, threads, across}};
}

constexpr Entry for_convolution(Engine engine, int depth, int threads, int across) {
  return {Workload::Kind::convolution, {engine, 128, 128, depth, threads, across}};
}

bool has_slabs(Skeleton skeleton) {
  return skeleton == Skeleton::block_matmul || skeleton == Skeleton::convolution;
}

Skeleton skeleton_for(Workload::Kind kind) {
  if (kind == Workload::Kind::convolution) return Skeleton::convolution;
  if (kind == Workload::Kind::block_matmul) return Skeleton::block_matmul;
  return kind == Workload::Kind::attention ? Skeleton::attention : Skeleton::matmul;
}

// The likeliest winner comes first, and serves until the device has been tuned.
// The figures are rows, columns, depth, threads, threads or subgroups across, and stages.
constexpr std::array entries{for_matmul({Engine::portable, 128, 128, 8, 256, 16}),
                             for_matmul({Engine::portable, 128, 128, 16, 256, 16}),
                             for_matmul({Engine::portable, 128, 128, 8, 128, 8}),
                             for_matmul({Engine::portable, 128, 256, 8, 256, 16}),
                             for_matmul({Engine::portable, 256, 128, 8, 256, 16}),
                             for_matmul({Engine::portable, 64, 128, 16, 128, 16}),
                             for_matmul({Engine::portable, 64, 64, 16, 256, 16}),
                             for_matmul({Engine::wgmma, 128, 128, 64, 128, 0, 3}),
                             for_matmul({Engine::wgmma, 128, 256, 64, 256, 0, 4}),
                             for_matmul({Engine::wgmma, 128, 128, 32, 128, 0, 3}),
                             for_small_matmul({Engine::wgmma, 64, 128, 64, 128, 0, 4}),
                             for_matmul({Engine::mma, 128, 128, 32, 128, 0, 3}),
                             for_small_matmul({Engine::mma, 64, 64, 32, 128, 0, 4}),
                             for_matmul({Engine::group_matrices, 128, 256, 32, 256, 0, 16}),
                             for_matmul({Engine::group_matrices, 128, 128, 32, 128, 0, 8}),
                             for_small_matmul({Engine::group_matrices, 64, 128, 64, 128, 0, 4}),
                             for_matmul({Engine::subgroup_matrices, 128, 256, 32, 512, 4, 1}),
                             for_matmul({Engine::subgroup_matrices, 128, 128, 64, 256, 4, 1}),
                             for_small_matmul({Engine::subgroup_matrices, 64, 64, 32, 128, 2, 2}),
                             for_attention(Engine::wgmma, 64, 64, 3),
                             for_attention(Engine::wgmma, 64, 128, 3),
                             for_attention(Engine::wgmma, 128, 128, 4),
                             for_attention(Engine::mma, 64, 64, 3),
                             for_attention(Engine::group_matrices, 64, 64, 0),
                             for_attention(Engine::group_matrices, 128, 64, 0),
                             for_attention(Engine::group_matrices, 128, 128, 0),
                             for_blocks(Engine::mma, 64, 128, 128, 1),
                             for_blocks(Engine::mma, 64, 64, 128, 1),
                             for_blocks(Engine::mma, 128, 64, 256, 2),
                             for_blocks(Engine::subgroup_matrices, 64, 64, 128, 2),
                             for_blocks(Engine::subgroup_matrices, 64, 128, 128, 1),
                             for_blocks(Engine::subgroup_matrices, 128, 64, 256, 2),
                             for_convolution(Engine::mma, 32, 256, 2),
                             for_convolution(Engine::mma, 32, 128, 2),
                             for_convolution(Engine::subgroup_matrices, 32, 256, 2),
                             for_convolution(Engine::subgroup_matrices, 64, 256, 2),
                             for_convolution(Engine::subgroup_matrices, 32, 128, 2)};

/// Fastest first.
constexpr std::array default_tiles{
    Tile{Engine::portable, 128, 128, 16, 256, 16}, Tile{Engine::portable, 128, 128, 8, 256, 16},
    Tile{Engine::portable, 32, 32, 16, 64, 8}, Tile{Engine::portable, 32, 32, 8, 64, 8},
    Tile{Engine::portable, 32, 32, 8, 32, 8}};

/// The rows are outputs, which are often few.
constexpr std::array convolution_tiles{
    Tile{Engine::portable, 128, 128, 8, 256, 16}, Tile{Engine::portable, 64, 128, 16, 128, 16},
    Tile{Engine::portable, 64, 64, 16, 256, 16}, Tile{Engine::portable, 32, 128, 16, 128, 16}};

/// Two pages of each factor's padded slab.
int64_t portable_memory(const Tile& tile, DType dtype) {
  return size_of(accumulator_of(dtype)) * 2 * tile.depth * (tile.rows + tile.columns + 8);
}

std::array<int, 3> fragment_for(Engine engine, const Target& target) {
  return engine == Engine::mma ? std::array{16, 16, 32} : target.matrix_units.fragment;
}

bool fits_subgroups(const Tile& tile, const Target& target) {
  const MatrixUnits& units = target.matrix_units;
  if (units.fragment[0] == 0) return false;
  const auto [m, n, k] = units.fragment;
  const int subgroups = tile.threads / target.subgroups.size;
  const int slabs = 2 * tile.stages * (tile.rows + tile.columns) * (tile.depth + 8);
  return subgroups >= tile.across && tile.rows * tile.across % (subgroups * m) == 0 &&
         tile.columns % (tile.across * n) == 0 && tile.depth % k == 0 &&
         m * n % target.subgroups.size == 0 &&
         std::cmp_less_equal(slabs + subgroups * m * n * 4, target.local_memory);
}

/// As skeletons/slabs.cl lays it out, with the most padding that an engine has.
bool fits_slabs(const Tile& given, const Target& target) {
  const bool has_engine = given.engine == Engine::mma ? target.matrix_units.ptx_architecture >= 80
                                                      : target.matrix_units.fragment[0] > 0;
  if (!has_engine || !target.subgroups.can_make_up(given.threads)) return false;
  const auto [m, n, k] = fragment_for(given.engine, target);
  const Tile tile = block_tile(given, 1, target);
  const int subgroups = tile.threads / target.subgroups.size;
  const int slab =
      (given.rows + given.columns) * (tile.depth / 8 + (tile.engine == Engine::mma ? 4 : 1));
  const int strip = tile.across * n * (tile.rows / 4 + 1);
  return subgroups >= tile.across && tile.rows * tile.across % (subgroups * m) == 0 &&
         tile.columns % (tile.across * n) == 0 && tile.depth % k == 0 &&
         tile.columns * tile.depth / 8 >= tile.threads &&
         std::cmp_less(16 * std::max(slab, strip), target.local_memory);
}

bool fits(Skeleton skeleton, const Tile& tile, DType dtype, const Target& target) {
  if (std::cmp_greater(tile.threads, target.max_group_size)) return false;
  if (has_slabs(skeleton)) return fits_slabs(tile, target);
  const MatrixUnits& units = target.matrix_units;
  const bool takes_bf16 = units.has_bf16 && skeleton == Skeleton::matmul;
  const bool suits_cooperative = (dtype == DType::f16 || (dtype == DType::bf16 && takes_bf16)) &&
                                 target.subgroups.can_make_up(tile.threads);
  const bool suits_ptx = (dtype == DType::f16 || dtype == DType::bf16) &&
                         arena_size(skeleton, tile) <= units.ptx_memory;
  switch (tile.engine) {
    case Engine::portable:
      return std::cmp_less_equal(portable_memory(tile, dtype), target.local_memory);
    case Engine::mma:
      return suits_ptx && units.ptx_architecture >= 80;
    case Engine::wgmma:
      return suits_ptx && units.ptx_architecture == 90;
    case Engine::subgroup_matrices:
      return suits_cooperative && fits_subgroups(tile, target);
    case Engine::group_matrices:
      return suits_cooperative && units.has_group_matrices;
  }
  return false;
}

/// Of the default tiles that a product of such a width would fill, or else of the smallest.
Tile first_that_fits(int64_t width, DType dtype, const Target& target) {
  for (const Tile& tile : default_tiles) {
    const bool suits = tile.rows == default_tiles.back().rows || 2 * width > tile.rows;
    if (suits && fits(Skeleton::matmul, tile, dtype, target)) return tile;
  }
  fail(ErrorKind::unsupported, "no matmul kernel fits the device's limits: group size ",
       target.max_group_size, ", local memory ", target.local_memory, " bytes");
}

}  // namespace

std::vector<KernelNumber> candidate_tiles(Workload workload, const Target& target) {
  std::vector<KernelNumber> portable;
  std::vector<KernelNumber> with_matrix_units;
  for (KernelNumber number = 1; const auto& [kind, tile] : entries) {
    const Skeleton skeleton = skeleton_for(kind);
    const bool suits = workload.is_matmul() ? skeleton == Skeleton::matmul : kind == workload.kind;
    if (suits && fits(skeleton, tile, workload.dtype, target)) {
      (tile.engine == Engine::portable ? portable : with_matrix_units).push_back(number);
    }
    ++number;
  }
  std::ranges::stable_partition(with_matrix_units, [&](KernelNumber number) {
    return entries.at(number - 1).kind == workload.kind;
  });
  return with_matrix_units.empty() ? portable : with_matrix_units;
}

Tile block_tile(Tile tile, int64_t vectors, const Target& target) {
  const auto [m, n, k] = fragment_for(tile.engine, target);
  // Narrow subgroups are too many to have rows of their own.
  const int least_across = std::max(tile.threads / target.subgroups.size * m / tile.rows, 1);
  while (tile.columns > std::max({16, least_across * n, 8 * tile.threads / tile.depth}) &&
         2 * vectors <= tile.columns)
    tile.columns /= 2;
  tile.across = std::max(std::min(tile.across, tile.columns / n), least_across);
  return tile;
}

Tile tile_along_k(Tile tile) {
  constexpr int line_depth = 64;  // 128 bytes
  if (tile.engine == Engine::group_matrices && tile.depth < line_depth && tile.threads >= 256) {
    tile.stages = tile.stages * tile.depth / line_depth;
    tile.depth = line_depth;
  }
  return tile;
}

int least_columns(const Tile& tile) {
  return tile.engine == Engine::group_matrices && tile.columns == 256 ? 64 : tile.columns;
}

// Such a tile has a core to itself, so the tiles run in waves.
Tile narrowed_to_fill(Tile tile, const MatmulProblem& problem, const Target& target) {
  constexpr int step = 32;
  constexpr int overhead = 96;  // a tile takes as long as if it had so many more columns
  const int64_t bands = problem.batch * divide_up<int64_t>(problem.m, tile.rows);
  const auto time_with = [&](int columns) {
    const int64_t tiles = bands * divide_up<int64_t>(problem.n, columns);
    return divide_up<int64_t>(tiles, target.cores) * (columns + overhead);
  };
  const int least = least_columns(tile);
  for (int columns = tile.columns - step; columns >= least; columns -= step) {
    if (time_with(columns) < time_with(tile.columns)) tile.columns = columns;
  }
  return tile;
}

const Tile& numbered_tile(KernelNumber number) {
  return entries.at(number - 1).tile;
}

Tile default_tile(const MatmulProblem& problem, const Target& target) {
  // A large tile is mostly waste on a narrow matrix, and takes too many registers in 64 bits.
  const DType dtype = problem.a.dtype;
  return first_that_fits(size_of(dtype) <= 4 ? std::min(problem.m, problem.n) : 0, dtype, target);
}

Tile convolution_tile(int64_t outputs, int64_t pixels, const Target& target) {
  for (const Tile& tile : convolution_tiles) {
    const int64_t tiles =
        divide_up<int64_t>(outputs, tile.rows) * divide_up<int64_t>(pixels, tile.columns);
    const bool wastes_little =
        4 * outputs > 3 * round_up<int64_t>(outputs, tile.rows) || tile.rows <= 32;
    if (wastes_little && 4 * tiles >= 3 * int64_t{target.cores} && !target.is_software &&
        fits(Skeleton::matmul, tile, DType::f32, target))
      return tile;
  }
  return first_that_fits(0, DType::f32, target);
}

std::string name_of(const Tile& tile) {
  constexpr std::array engines{"portable", "mma", "wgmma", "cooperative", "cooperative2"};
  return text(engines.at(static_cast<size_t>(tile.engine)), ' ', tile.rows, 'x', tile.columns, 'x',
              tile.depth, '/', tile.threads);
}

uint64_t arena_size(Skeleton skeleton, const Tile& tile) {
  const bool is_in_ptx = tile.engine == Engine::mma || tile.engine == Engine::wgmma;
  if (!is_in_ptx || has_slabs(skeleton)) return 0;
  const int staged_lines = tile.columns + (skeleton == Skeleton::matmul ? tile.rows : 0);
  const int query_lines =
      skeleton == Skeleton::attention && tile.engine == Engine::wgmma ? tile.rows : 0;
  return uint64_t{2} * tile.depth * (tile.stages * staged_lines + query_lines);
}

}  // namespace gpud::core::kernels
