#include "kernels/assembly/tiles.hpp"

#include <algorithm>
#include <utility>

namespace gpud::core::kernels {
namespace {

struct Entry {
  Skeleton skeleton;
  Tile tile;
  bool leads_if_small = false;
};

constexpr Entry for_matmul(Tile tile) {
  return {Skeleton::matmul, tile};
}

/// Its engine's likeliest winner where the larger tiles would be too few to fill the device.
constexpr Entry for_small_matmul(Tile tile) {
  return {Skeleton::matmul, tile, true};
}

constexpr Entry for_attention(Engine engine, int rows, int columns, int stages) {
  return {Skeleton::attention, {engine, rows, columns, 128, 2 * rows, 0, stages}};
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
                             for_matmul({Engine::wgmma, 128, 256, 64, 256, 0, 4}),
                             for_matmul({Engine::wgmma, 128, 128, 64, 128, 0, 3}),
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
                             for_attention(Engine::group_matrices, 128, 128, 0)};

/// Fastest first.
constexpr std::array default_tiles{
    Tile{Engine::portable, 128, 128, 16, 256, 16}, Tile{Engine::portable, 128, 128, 8, 256, 16},
    Tile{Engine::portable, 32, 32, 16, 64, 8}, Tile{Engine::portable, 32, 32, 8, 64, 8},
    Tile{Engine::portable, 32, 32, 8, 32, 8}};

/// Two pages of each factor's padded slab.
int64_t portable_memory(const Tile& tile, DType dtype) {
  return size_of(accumulator_of(dtype)) * 2 * tile.depth * (tile.rows + tile.columns + 8);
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

bool fits(Skeleton skeleton, const Tile& tile, DType dtype, const Target& target) {
  if (std::cmp_greater(tile.threads, target.max_group_size)) return false;
  const MatrixUnits& units = target.matrix_units;
  const bool suits_cooperative = dtype == DType::f16 && target.subgroups.can_make_up(tile.threads);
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

}  // namespace

std::vector<KernelNumber> candidate_tiles(Skeleton skeleton, DType dtype, const Target& target,
                                          bool is_small) {
  std::vector<KernelNumber> portable;
  std::vector<KernelNumber> with_matrix_units;
  for (KernelNumber number = 1; const auto& [job, tile, leads_if_small] : entries) {
    if (job == skeleton && fits(skeleton, tile, dtype, target)) {
      (tile.engine == Engine::portable ? portable : with_matrix_units).push_back(number);
    }
    ++number;
  }
  std::ranges::stable_partition(with_matrix_units, [&](KernelNumber number) {
    return is_small && entries.at(number - 1).leads_if_small;
  });
  return with_matrix_units.empty() ? portable : with_matrix_units;
}

const Tile& numbered_tile(KernelNumber number) {
  return entries.at(number - 1).tile;
}

Tile default_tile(const MatmulProblem& problem, const Target& target) {
  const DType dtype = problem.a.dtype;
  for (const Tile& tile : default_tiles) {
    // A large tile is mostly waste on a narrow matrix, and takes too many registers in 64 bits.
    const bool suits = tile.rows == default_tiles.back().rows ||
                       (size_of(dtype) <= 4 && 2 * std::min(problem.m, problem.n) > tile.rows);
    if (suits && fits(Skeleton::matmul, tile, dtype, target)) return tile;
  }
  fail(ErrorKind::unsupported, "no matmul kernel fits the device's limits: group size ",
       target.max_group_size, ", local memory ", target.local_memory, " bytes");
}

std::string name_of(const Tile& tile) {
  constexpr std::array engines{"portable", "mma", "wgmma", "cooperative", "cooperative2"};
  return text(engines.at(static_cast<size_t>(tile.engine)), ' ', tile.rows, 'x', tile.columns, 'x',
              tile.depth, '/', tile.threads);
}

uint64_t arena_size(Skeleton skeleton, const Tile& tile) {
  if (tile.engine != Engine::mma && tile.engine != Engine::wgmma) return 0;
  const int lines = tile.columns + (skeleton == Skeleton::matmul ? tile.rows : 0);
  return uint64_t{2} * tile.stages * tile.depth * lines;
}

}  // namespace gpud::core::kernels
