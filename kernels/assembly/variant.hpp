#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <vector>

#include "kernels/tasks/task.hpp"

namespace gpud::core::kernels {

enum class Api : uint8_t { cuda, opencl, vulkan };

/// How a device's matrix units can be reached. The defaults are for a device without any.
struct MatrixUnits {
  int ptx_architecture = 0;  // 90 for NVIDIA's compute capability 9.0
  uint64_t ptx_memory = 0;   // bytes of shared memory

  std::array<int, 3> fragment{};  // m, n and k of a subgroup's cooperative matrices
  bool has_group_matrices = false;
  bool has_bf16 = false;  // in all the cooperative matrices that take f16
};

/// Threads that run in step, and can exchange values with no barrier.
struct Subgroups {
  int size = 1;  // a power of two; 1 if kernels cannot use them
  int most_in_group = 0;
  bool has_byte_dots = false;  // one instruction for a dot product of four bytes

  bool can_make_up(int threads) const {
    return size > 1 && threads % size == 0 && threads / size <= most_in_group;
  }

  /// Of NVIDIA's cards, through CUDA or inline PTX. 61 stands for compute capability 6.1.
  static Subgroups warps(int architecture) { return {32, 32, architecture >= 61}; }
};

/// What kernels may assume of a device.
struct Target {
  Api api;
  uint64_t max_group_size;
  uint64_t local_memory;
  bool narrow_storage = true;  // 8- and 16-bit loads and stores
  bool is_software = false;    // unrolling gains nothing there, and is slow to compile
  MatrixUnits matrix_units;
  Subgroups subgroups;
  int cores = 1;  // multiprocessors or compute units

  /// Apart from the group size, no more than Vulkan 1.1 guarantees.
  Target minimal(uint64_t group_size) const { return {api, group_size, 16384, false, is_software}; }
};

enum class Skeleton : uint8_t {
  map,
  realign,
  rows,
  reduce,
  scan,
  sort,
  merge,
  pick,
  tally,
  matmul,
  matvec,
  attention,
  blend,
  decode,
  block_product,
  block_matmul,
  window,
  convolution,
  user  // none of ours
};

/// What does the multiplying in a matmul or attention.
enum class Engine : uint8_t { portable, mma, wgmma, subgroup_matrices, group_matrices };

/// One way to cut a matmul or attention among groups. Each kernel's source explains its figures.
struct Tile {
  Engine engine{};
  int rows = 0;
  int columns = 0;
  int depth = 0;
  int threads = 0;
  int across = 0;
  int stages = 0;

  auto operator<=>(const Tile&) const = default;
};

/// What an attention kernel is built for. The features are multiples of 8.
struct HeadLayout {
  int key_features = 0;
  int value_features = 0;
  bool is_masked = false;
  bool is_striped = false;
  uint32_t cap_bits = 0;
  bool mixes_heads = false;  // whether a tile's rows come from all the heads that share keys

  auto operator<=>(const HeadLayout&) const = default;
};

/// What the kernel of a Window is built for. Each list is down, and then along.
struct WindowShape {
  Window::Fold fold{};
  std::array<int, 2> size{}, stride{}, dilation{};
  int packed_channels = 0;
  bool has_whole_packs = false;  // its channels are a multiple of those

  int taps() const { return size[0] * size[1]; }

  auto operator<=>(const WindowShape&) const = default;
};

/// What a user's kernel is loaded for. Some drivers generate code for each size of group.
struct UserVariant {
  std::shared_ptr<const UserCode> code;
  Axes group{};
  uint64_t local_bytes = 0;

  auto operator<=>(const UserVariant&) const = default;
};

/// Of a vector that is not staged.
constexpr size_t vector_slot = 2;

/// The product of one matrix with the vector, in a matvec or block_product. Siblings make several.
struct Part {
  uint8_t matrix = 1;        // its slot
  uint8_t choice = 0;        // as Task::choice_slot
  DType dtype = DType::f32;  // of the result
  bool along_k = true;       // whether the matrix's stored rows run along k
  int pack = 1;         // elements in a load of the matrix; for blocks, words of codes in a step
  int vector_pack = 1;  // matvec: elements in a load of the vector
  int steps = 1;        // with a rounded vector: that a thread has in flight for each row
  bool is_in_subgroup = false;  // whether the threads that share a row are
  bool is_chained = false;
  Formula after;

  auto operator<=>(const Part&) const = default;
};

/// Everything that a kernel's source depends on, besides the target. Sizes, offsets, strides and
/// the values of constants are not here: they are parameters.
struct Variant {
  Skeleton skeleton{};
  int group_size = 0;
  int subgroup_size = 1;    // that the kernel relies on
  int groups_per_core = 0;  // that a compiler should leave registers for, if it can be told
  int rank = 0;
  int items = 1;              // that a thread handles at once
  std::vector<DType> dtypes;  // of the stored operands
  int counters = 0;
  int constants = 0;
  Formula before;
  Formula after;  // unless there are parts

  Op reduction{};                    // reduce, scan
  DType total_dtype{};               // reduce, scan, tally
  bool keeps_negative_zero = false;  // reduce
  bool has_carries = false;          // scan
  Order order{};                     // sort, merge
  bool has_positions = false;        // sort, merge
  bool keeps_to_lines = false;       // map, pick
  bool keeps_greatest = false;       // pick
  bool clips = false;                // pick
  bool reports = false;              // pick
  Tile tile;                         // matmul, attention, block_matmul, convolution
  uint8_t choice = 0;                // block_matmul: as Task::choice_slot
  HeadLayout head;                   // attention
  WindowShape window;                // window, convolution

  /// Whether the stored rows of A, and of B, run along k.
  std::optional<std::array<bool, 2>> along_k;

  std::vector<Part> parts;     // matvec, block_product
  int staged_length = 0;       // the room for a staged vector
  int staged_items = 0;        // its elements that a thread works out at once
  bool rounds_vector = false;  // it is staged as 8-bit blocks

  /// A bit for each operand that a map, a pick, a staged vector or Decode moves 16 bytes at a time.
  uint32_t packed_slots = 0;
  uint32_t repeated_slots = 0;  // of such a map or pick: those with one element for a line

  UserVariant user;

  bool is_users() const { return skeleton == Skeleton::user; }
  Axes group() const { return is_users() ? user.group : Axes{group_size, 1, 1}; }
  bool reads_codebooks() const { return std::ranges::any_of(dtypes, has_codebook); }
  size_t binding_count() const { return dtypes.size() + (reads_codebooks() ? 1 : 0); }

  auto operator<=>(const Variant&) const = default;
};

/// So many parameters, the first, are the skeleton's own.
constexpr int own_parameter_count = 6;

/// Each Part has so many, which come last.
constexpr int part_parameter_count = 5;
static_assert(own_parameter_count + 3 * part_parameter_count <= max_skeleton_parameters);

}  // namespace gpud::core::kernels
