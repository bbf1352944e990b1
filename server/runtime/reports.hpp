#pragma once

#include "server/runtime/bound_plan.hpp"

namespace gpud::core::server {

/// The device memory where runs leave indices for the host to check. Many runs' reports are fetched
/// at once, and each run that follows a fetch gets the same room.
class Reports {
 public:
  struct Position {
    size_t page = 0;
    uint64_t offset = 0;
  };

  Reports(Device& device, MemoryPool& pool) : device_(device), pool_(pool) {}

  /// Where the next run is to leave so many bytes. Throws `out_of_memory`.
  Position make_room(uint64_t size);
  Area area_at(Position position) const {
    return Area(*pages_[position.page].block, position.offset);
  }

  /// For a run that has started with that room.
  void note_used(Position position, uint64_t size);

  bool is_crowded() const;

  /// Waits for the device, if any run has left a report. The bytes last until clear().
  void fetch();
  const std::byte* bytes_at(Position position) const;

  /// With `keeps_room`, the next run needs no memory that the last did not have.
  void clear(bool keeps_room);

 private:
  struct Page {
    std::shared_ptr<const Block> block;
    uint64_t size;
    uint64_t used = 0;
    std::vector<std::byte> fetched;
  };

  Device& device_;
  MemoryPool& pool_;
  std::vector<Page> pages_;
};

}  // namespace gpud::core::server
