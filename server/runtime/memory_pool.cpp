#include "server/runtime/memory_pool.hpp"

#include <bit>
#include <fstream>
#include <thread>
#include <utility>

#include "protocol/wire/frame.hpp"

namespace gpud::core::server {
namespace {

/// Smaller blocks share an allocation of about this size.
constexpr uint64_t shared_slab_size = mebibyte;

/// So that the slabs which an owner has begun, one for each size, leave it most of its limit.
constexpr uint64_t least_slabs_per_owner = 256;

/// The pool keeps at most about this share of the device's memory unused.
constexpr uint64_t unused_share = 8;

/// The time that other workers get to finish a slice and trim.
constexpr int patient_attempts = 4;
constexpr std::chrono::milliseconds attempt_interval{50};

/// What Linux could give without swapping.
uint64_t available_host_memory() {
  std::ifstream figures("/proc/meminfo");
  uint64_t kibibytes = 0;
  for (std::string word; figures >> word;) {
    if (word == "MemAvailable:" && figures >> kibibytes) return kibibytes * kibibyte;
  }
  return UINT64_MAX;
}

}  // namespace

void write_in_pieces(Device& device, const Block& block, ConstBytes bytes) {
  for (size_t done = 0; done < bytes.size; done += max_payload_size) {
    device.write(*block.memory, block.offset + done,
                 {bytes.data + done, std::min<size_t>(bytes.size - done, max_payload_size)});
  }
}

void read_in_pieces(Device& device, const Block& block, MutableBytes bytes) {
  for (size_t done = 0; done < bytes.size; done += max_payload_size) {
    device.read(*block.memory, block.offset + done,
                {bytes.data + done, std::min<size_t>(bytes.size - done, max_payload_size)});
  }
}

MemoryPool::MemoryPool(Device& device, const DeviceInfo& info,
                       std::function<void()> ask_others_to_trim,
                       std::unique_ptr<SharedBudget> budget)
    : device_(device),
      info_(info),
      ask_others_to_trim_(std::move(ask_others_to_trim)),
      budget_(std::move(budget)) {}

std::shared_ptr<const Block> MemoryPool::allocate(uint64_t size) {
  const uint64_t slot_size = slot_size_for(size);
  Account* owner = limited_owner();

  // One block keeps its whole slab from others, so a limited owner pays for slabs of its own.
  const uint64_t limit = owner ? owner->limit.value_or(0) : UINT64_MAX;
  const uint64_t slots = std::min(shared_slab_size, limit / least_slabs_per_owner) / slot_size;
  const uint64_t slab_size = std::max<uint64_t>(slots, 1) * slot_size;
  Shelf& shelf = with_room_[{slots > 1 ? owner : nullptr, slot_size, slab_size}];
  const bool takes_slab = shelf.empty() || shelf.back()->is_unused();
  if (owner && takes_slab && slab_size > limit - owner->reserved) {
    if (!spares_.empty()) {
      drop_spares();
      return allocate(size);
    }
    fail(ErrorKind::out_of_memory, "each key or local user may hold ", limit, " bytes of ",
         info_.id, " (gpud --max-memory); this one has ", owner->reserved, " and asks for ",
         slab_size, " more");
  }
  if (shelf.empty()) add_slab(shelf, slab_size, slot_size);

  Slab& slab = *shelf.back();
  if (takes_slab) unused_ -= slab.size;
  if (takes_slab && owner) owner->reserved += slab.size;
  const uint64_t offset = slab.free_offsets.back();
  slab.free_offsets.pop_back();
  if (slab.free_offsets.empty()) shelf.pop_back();

  for (Account* account = payer_.get(); account; account = account->parent.get())
    account->used += slot_size;
  return {new Block{slab.memory.get(), offset},
          [this, &slab, owner, payer = payer_](const Block* block) {
            for (Account* account = payer.get(); account; account = account->parent.get())
              account->used -= slab.slot_size;
            give_back(slab, block->offset);
            if (owner && slab.is_unused()) owner->reserved -= slab.size;
            delete block;
          }};
}

std::shared_ptr<MemoryPool::Spare> MemoryPool::keep_as_spare(std::shared_ptr<const Block> block) {
  if (spares_.size() == spares_.capacity())
    std::erase_if(spares_, [](const std::weak_ptr<Spare>& spare) { return spare.expired(); });
  auto spare = std::make_shared<Spare>(std::move(block));
  spares_.push_back(spare);
  return spare;
}

void MemoryPool::drop_spares() {
  for (const std::weak_ptr<Spare>& kept : std::exchange(spares_, {})) {
    if (const std::shared_ptr<Spare> spare = kept.lock()) spare->reset();
  }
}

void MemoryPool::trim() {
  drop_spares();
  if (unused_ == 0) return;
  device_.finish();
  for (auto& [kind, shelf] : with_room_) std::erase_if(shelf, std::mem_fn(&Slab::is_unused));
  slabs_.remove_if(std::mem_fn(&Slab::is_unused));
  held_ -= std::exchange(unused_, 0);
  if (budget_) budget_->hold(held_);
}

uint64_t MemoryPool::free_memory() const {
  std::optional<uint64_t> outside = device_.free_memory();
  if (!outside && info_.kind != DeviceKind::gpu) outside = available_host_memory();
  return unused_ + std::min({outside.value_or(UINT64_MAX), info_.memory - held_,
                             budget_ ? budget_->left() : UINT64_MAX});
}

uint64_t MemoryPool::free_memory_of_payer() const {
  const Account* owner = limited_owner();
  return std::min(free_memory(), owner ? owner->limit.value_or(0) - owner->reserved : UINT64_MAX);
}

Account* MemoryPool::limited_owner() const {
  Account* owner = payer_ ? payer_->parent.get() : nullptr;
  return owner && owner->limit ? owner : nullptr;
}

/// Eight sizes to each doubling, so that similar requests share slots. No slot wastes much.
uint64_t MemoryPool::slot_size_for(uint64_t size) const {
  require_allocation(info_, size);
  const uint64_t step = std::clamp(std::bit_floor(size) / 8, binding_alignment, 16 * mebibyte);
  return std::min(round_up(std::max<uint64_t>(size, 1), step), info_.max_allocation);
}

void MemoryPool::add_slab(Shelf& shelf, uint64_t size, uint64_t slot_size) {
  if (unused_ > info_.memory / unused_share || held_ + size > info_.memory) trim();
  if (held_ + size > info_.memory) {
    fail(ErrorKind::out_of_memory, info_.id, " has no room for ", slot_size, " bytes: ", held_,
         " of its ", info_.memory, " are in use");
  }
  Slab& slab = slabs_.emplace_back(Slab{allocate_from_driver(size), size, slot_size, &shelf, {}});
  for (uint64_t end = size; end > 0; end -= slot_size) slab.free_offsets.push_back(end - slot_size);
  shelf.push_back(&slab);
  held_ += size;
  unused_ += size;
}

std::unique_ptr<Memory> MemoryPool::allocate_from_driver(uint64_t size) {
  for (int attempt = 0;; ++attempt) {
    try {
      return allocate_within_budget(size);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::out_of_memory) throw;
      if (attempt > patient_attempts) {
        fail(error.kind(), info_.id, " has no room for ", size, " bytes: ", error.what());
      }
    }
    if (attempt == 0) trim();
    if (attempt == 1) ask_others_to_trim_();
    if (attempt >= 1) std::this_thread::sleep_for(attempt_interval);
  }
}

std::unique_ptr<Memory> MemoryPool::allocate_within_budget(uint64_t size) {
  if (budget_) budget_->hold(held_ + size);
  try {
    return device_.allocate(size);
  } catch (const std::exception&) {
    if (budget_) budget_->hold(held_);
    throw;
  }
}

void MemoryPool::give_back(Slab& slab, uint64_t offset) {
  if (slab.free_offsets.empty()) slab.shelf->push_back(&slab);
  slab.free_offsets.push_back(offset);
  if (slab.is_unused()) unused_ += slab.size;
}

}  // namespace gpud::core::server
