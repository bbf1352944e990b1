#include "kernels/assembly/attention_grids.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/bytes.hpp"
#include "kernels/assembly/tiles.hpp"

namespace gpud::core::kernels {
namespace {

int depth_for(const HeadLayout& head, int least) {
  const auto widest = static_cast<unsigned>(std::max(head.key_features, head.value_features));
  return std::max(static_cast<int>(std::bit_ceil(widest)), least);
}

/// The bytes that skeletons/attention.cl declares.
int local_memory_of(const Tile& tile) {
  const int packs = tile.depth / 8;
  const int keepers = tile.across * tile.threads / packs;
  const int scratch = std::max(2 * packs * (keepers + 1), 8 * (tile.threads + 4));
  return 4 * (tile.rows * tile.depth + scratch + keepers * (tile.stages + 2));
}

/// `across` is the rows of one thread, and `stages` the keys in a run.
Tile portable_tile(const Task& task, const Target& target, const HeadLayout& head) {
  Tile tile{.rows = std::get<Attention>(task.kind).rows, .depth = depth_for(head, 32)};
  const int packs = tile.depth / 8;
  // A thread holds a run of K and one of V, and sums for its rows. Only large GPUs have registers
  // for many of them, and software devices are slow to compile so much.
  const bool is_roomy = !target.is_software && target.local_memory >= 32 * kibibyte;
  const bool is_wide = task.operands[2].dtype == DType::f32 || task.operands[3].dtype == DType::f32;
  tile.stages = is_roomy && !is_wide ? 8 : 4;
  tile.across = std::min({tile.rows, packs, is_roomy ? 8 : 4});
  // A lone row is a short wait for memory, which more threads make shorter.
  const int wanted = tile.rows == 1 && is_roomy ? std::min(32 * packs, 512) : 256;
  tile.threads =
      static_cast<int>(std::bit_floor(std::min<uint64_t>(target.max_group_size, wanted)));

  const auto team_size = [&] { return tile.threads * tile.across / tile.rows; };
  while (team_size() < packs || std::cmp_greater(local_memory_of(tile), target.local_memory)) {
    if (tile.rows == 1 && tile.threads <= packs) {
      fail(ErrorKind::unsupported, "no attention kernel fits the device's limits: group size ",
           target.max_group_size, ", local memory ", target.local_memory, " bytes");
    }
    if (tile.rows > tile.across || tile.threads <= packs) {
      tile.rows /= 2;
      tile.across = std::min(tile.across, tile.rows);
    } else {
      tile.threads /= 2;
    }
  }
  tile.columns = team_size() / packs * tile.stages;
  return tile;
}

/// Cooperative matrices are loaded much faster from rows that are evenly spaced, as one head's are.
bool has_tiles_of_one_head(const Task& task) {
  const auto has_rows = [&](size_t slot, size_t axis) {
    const View& view = task.operands[slot];
    return view.strides[Attention::query_axis] >= view.shape[axis];
  };
  return task.shape()[Attention::query_axis] >= Attention::few_tuned_rows &&
         has_rows(0, Attention::feature_axis) && has_rows(1, Attention::feature_axis) &&
         (!std::get<Attention>(task.kind).is_masked ||
          has_rows(Attention::mask_slot, Attention::key_axis));
}

/// The candidate's tile, made smaller where it would be half empty or run out of registers.
Tile tuned_tile(const Task& task, const HeadLayout& head, int64_t rows) {
  Tile tile = numbered_tile(std::get<Attention>(task.kind).kernel);
  const int candidate_depth = std::exchange(tile.depth, depth_for(head, 64));
  if (rows <= Attention::few_tuned_rows) {
    tile.rows = tile.columns = Attention::few_tuned_rows;
    tile.threads = 2 * tile.rows;
  }
  if (head.is_masked && task.operands[Attention::mask_slot].dtype == DType::f32) tile.columns = 64;
  if (tile.depth > candidate_depth) tile.columns = 32;
  return tile;
}

}  // namespace

Grid plan_attention(const Task& task, const Target& target, Variant& variant) {
  const auto& attention = std::get<Attention>(task.kind);
  const Dims& shape = task.shape();
  const bool is_tuned = attention.kernel != 0;
  variant.skeleton = Skeleton::attention;
  HeadLayout& head = variant.head;
  head = {.key_features = static_cast<int>(task.operands[1].shape.back()),
          .value_features =
              static_cast<int>(shape.back() - (attention.is_striped ? Attention::stripe_tail : 0)),
          .is_masked = attention.is_masked,
          .is_striped = attention.is_striped,
          .cap_bits = std::bit_cast<uint32_t>(attention.cap),
          .mixes_heads = !is_tuned ||
                         numbered_tile(attention.kernel).engine != Engine::group_matrices ||
                         !has_tiles_of_one_head(task)};

  const int64_t queries = shape[Attention::query_axis];
  const int64_t keys = shape[Attention::key_axis];
  const int64_t mixed_heads = head.mixes_heads ? shape[Attention::sharer_axis] : 1;
  const int64_t rows = queries * mixed_heads;
  use_tile(is_tuned ? tuned_tile(task, head, rows) : portable_tile(task, target, head), target,
           variant);
  return {element_count(shape.without_last(2)) / rows * divide_up<int64_t>(rows, variant.tile.rows),
          {std::bit_cast<int32_t>(attention.scale),
           std::clamp(attention.causal_offset.value_or(keys), -queries, keys)}};
}

Grid plan_blend(const Task& task, const Target& target, Variant& variant) {
  variant.skeleton = Skeleton::blend;
  variant.items = target.is_software ? 2 : 8;
  const int64_t lanes = threads_for(divide_up<int64_t>(task.shape().back(), variant.items), 8);
  const int64_t results = element_count(task.shape().without_last(1));
  return {divide_up(results, variant.group_size / lanes), {results, lanes}};
}

}  // namespace gpud::core::kernels
