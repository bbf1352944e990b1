#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <vector>

#include "backends/interface/device.hpp"
#include "protocol/ops/device_info.hpp"
#include "server/runtime/account.hpp"
#include "server/runtime/shared_budget.hpp"

namespace gpud::core::server {

/// Part of an allocation, from a multiple of binding_alignment. Its contents start arbitrary.
struct Block {
  Memory* memory;
  uint64_t offset;
};

/// Transfers of any size, to and from the start of a block.
void write_in_pieces(Device& device, const Block& block, ConstBytes bytes);
void read_in_pieces(Device& device, const Block& block, MutableBytes bytes);

/// A device's memory, kept for reuse because drivers allocate slowly and count allocations. The
/// device runs work in order, so a block may be handed out again while work on it is still queued.
class MemoryPool {
 public:
  /// `ask_others_to_trim` reaches the pools of other workers, which may share the card or the
  /// `budget`.
  MemoryPool(Device& device, const DeviceInfo& info, std::function<void()> ask_others_to_trim,
             std::unique_ptr<SharedBudget> budget = nullptr);

  /// The block returns to the pool, which must outlive it. Throws `out_of_memory`.
  std::shared_ptr<const Block> allocate(uint64_t size);

  /// A block that its holder can make again. The pool sets it to null before it refuses memory, and
  /// when it is trimmed.
  using Spare = std::shared_ptr<const Block>;
  std::shared_ptr<Spare> keep_as_spare(std::shared_ptr<const Block> block);

  /// For the blocks from now on, for as long as they live. It may be null.
  void charge_to(std::shared_ptr<Account> account) { payer_ = std::move(account); }

  /// Gives the driver what is not in use. Waits for the device if there is any.
  void trim();

  /// Bytes, in use or not.
  uint64_t held() const { return held_; }

  /// The bytes that allocate() could still give: what the driver has free and what the pool would
  /// give up, within the device's size and the budget. Other programs may take them at any moment.
  uint64_t free_memory() const;

  /// The same within the limit of the account that is charged.
  uint64_t free_memory_of_payer() const;

 private:
  struct Slab;
  using Shelf = std::vector<Slab*>;

  /// One allocation, cut into slots of one size.
  struct Slab {
    std::unique_ptr<Memory> memory;
    uint64_t size;
    uint64_t slot_size;
    Shelf* shelf;
    std::vector<uint64_t> free_offsets;

    bool is_unused() const { return free_offsets.size() * slot_size == size; }
  };

  /// The payer's owner, if it has a limit.
  Account* limited_owner() const;

  uint64_t slot_size_for(uint64_t size) const;
  void add_slab(Shelf& shelf, uint64_t size, uint64_t slot_size);
  std::unique_ptr<Memory> allocate_from_driver(uint64_t size);
  std::unique_ptr<Memory> allocate_within_budget(uint64_t size);
  void drop_spares();
  void give_back(Slab& slab, uint64_t offset);

  Device& device_;
  const DeviceInfo& info_;
  std::function<void()> ask_others_to_trim_;
  std::unique_ptr<SharedBudget> budget_;
  std::shared_ptr<Account> payer_;
  std::list<Slab> slabs_;
  // By the owner that they are kept for, if any, the slot size and the slab size.
  std::map<std::tuple<const Account*, uint64_t, uint64_t>, Shelf> with_room_;
  std::vector<std::weak_ptr<Spare>> spares_;
  uint64_t held_ = 0;
  uint64_t unused_ = 0;  // in slabs that trim() would free
};

}  // namespace gpud::core::server
