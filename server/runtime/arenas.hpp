#pragma once

#include <map>

#include "protocol/ops/program.hpp"
#include "server/runtime/memory_pool.hpp"

namespace gpud::core::server {

/// The memory for a session's temporaries. Its plans run one at a time, so all share what its
/// programs have reserved. A plan that needs more has it from the pool, for the length of its run.
class Arenas {
 public:
  using Blocks = std::vector<std::shared_ptr<const Block>>;

  explicit Arenas(MemoryPool& pool) : pool_(pool) {}

  /// Adds a block for each of the sizes.
  void take(std::span<const uint64_t> sizes, Blocks& blocks);

  /// Keeps blocks of at least these sizes until the program is forgotten. If it throws, earlier
  /// reservations still hold.
  void reserve(ProgramId program, std::span<const uint64_t> sizes);

  /// Keeps another block for as long. Of a program's, only the latest few are kept.
  void hold(ProgramId program, std::shared_ptr<const Block> block);

  void forget(ProgramId program);
  bool has_reservations() const { return !reservations_.empty(); }
  void clear();

 private:
  struct Reservation {
    std::vector<uint64_t> sizes;
    Blocks held;
  };

  /// A part that a larger one has replaced. Plans that fit it stay there while the pool can spare
  /// it, since moving them would record their launches again.
  struct Outgrown {
    size_t part;
    uint64_t size;
    std::shared_ptr<MemoryPool::Spare> block;
  };

  /// Makes each part as large as the largest reservation of it.
  void fit();
  void fit_if_possible();
  void keep_outgrown(size_t part);

  MemoryPool& pool_;
  std::map<ProgramId, Reservation> reservations_;
  std::vector<std::pair<uint64_t, std::shared_ptr<const Block>>> parts_;  // with their sizes
  std::vector<Outgrown> outgrown_;                                        // the oldest first
};

}  // namespace gpud::core::server
