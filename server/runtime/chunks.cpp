#include "server/runtime/chunks.hpp"

#include <algorithm>

#include "base/bytes.hpp"
#include "protocol/tensor/view_transforms.hpp"

namespace gpud::core::server {
namespace {

/// A range of the last axis.
struct Span {
  int64_t first, count;

  /// As much of it as the view has.
  View of(const View& view) const {
    return narrow(view, view.rank() - 1, first, std::min(count, view.shape.back() - first));
  }
};

/// Gives the carries of those chunks. An operand is never empty, so one may be left unused.
Span narrow_kind(Scan& scan, Span chunks) {
  const int64_t first = std::max<int64_t>(chunks.first - scan.bare_chunks, 0);
  scan.bare_chunks = std::max<int64_t>(scan.bare_chunks - chunks.first, 0);
  return {first, chunks.count};
}

/// Gives the inputs of those chunks.
Span narrow_kind(Rank& rank, Span chunks, int64_t first_result) {
  rank.first += chunks.first * rank.chunk;
  rank.skipped += first_result % rank.keep;
  return {chunks.first * rank.chunk, chunks.count * rank.chunk};
}

}  // namespace

bool can_cut_chunks(const Task& task) {
  const auto* rank = std::get_if<Rank>(&task.kind);
  return chunk_count(task) > 1 || (rank != nullptr && rank->merges());
}

void narrow_chunks(Task& task, int64_t first, int64_t count) {
  const int64_t results = results_per_chunk(task);
  const Span chunks{first / results, divide_up(count, results)};
  Span own{};
  size_t last_own_slot = 0;
  if (auto* rank = std::get_if<Rank>(&task.kind)) {
    own = narrow_kind(*rank, chunks, first);
    last_own_slot = rank->has_positions ? Rank::position_slot : Rank::value_slot;
  } else if (auto& scan = std::get<Scan>(task.kind); scan.has_carries) {
    own = narrow_kind(scan, chunks);
    last_own_slot = Scan::carry_slot;
  }
  for (size_t slot = 0; View & view : task.operands) {
    view = (slot > 0 && slot <= last_own_slot ? own : Span{first, count}).of(view);
    ++slot;
  }
}

}  // namespace gpud::core::server
