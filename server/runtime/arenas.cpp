#include "server/runtime/arenas.hpp"

namespace gpud::core::server {
namespace {

constexpr size_t most_held_blocks = 16;
constexpr uint64_t most_outgrown_bytes = 128 * mebibyte;

void raise_to(std::vector<uint64_t>& sizes, std::span<const uint64_t> others) {
  sizes.resize(std::max(sizes.size(), others.size()));
  for (size_t i = 0; i < others.size(); ++i) sizes[i] = std::max(sizes[i], others[i]);
}

}  // namespace

void Arenas::take(std::span<const uint64_t> sizes, Blocks& blocks) {
  for (size_t i = 0; i < sizes.size(); ++i) {
    const auto outgrown = std::ranges::find_if(outgrown_, [&](const Outgrown& old) {
      return old.part == i && old.size >= sizes[i] && *old.block;
    });
    const bool is_reserved = i < parts_.size() && parts_[i].first >= sizes[i];
    blocks.push_back(outgrown != outgrown_.end() ? *outgrown->block
                     : is_reserved               ? parts_[i].second
                                                 : pool_.allocate(sizes[i]));
  }
}

void Arenas::reserve(ProgramId program, std::span<const uint64_t> sizes) {
  const auto [entry, is_new] = reservations_.try_emplace(program);
  const std::vector<uint64_t> before = entry->second.sizes;
  raise_to(entry->second.sizes, sizes);
  try {
    fit();
  } catch (const std::exception&) {
    entry->second.sizes = before;
    if (is_new) reservations_.erase(entry);
    fit_if_possible();
    throw;
  }
}

void Arenas::hold(ProgramId program, std::shared_ptr<const Block> block) {
  Blocks& held = reservations_[program].held;
  std::erase(held, block);
  if (held.size() == most_held_blocks) held.erase(held.begin());
  held.push_back(std::move(block));
}

void Arenas::forget(ProgramId program) {
  if (reservations_.erase(program) == 0) return;
  outgrown_.clear();
  fit_if_possible();
}

void Arenas::clear() {
  reservations_.clear();
  parts_.clear();
  outgrown_.clear();
}

void Arenas::fit() {
  std::vector<uint64_t> sizes;
  for (const auto& [program, reservation] : reservations_) raise_to(sizes, reservation.sizes);
  parts_.resize(sizes.size());
  // All that is to go goes first, since there may be no room for both the old and the new.
  for (size_t i = 0; i < sizes.size(); ++i) {
    if (parts_[i].second && parts_[i].first < sizes[i]) keep_outgrown(i);
    if (parts_[i].first != sizes[i]) parts_[i] = {};
  }
  for (size_t i = 0; i < sizes.size(); ++i) {
    if (!parts_[i].second) parts_[i] = {sizes[i], pool_.allocate(sizes[i])};
  }
}

void Arenas::keep_outgrown(size_t part) {
  const auto& [size, block] = parts_[part];
  uint64_t total = size;
  for (const Outgrown& old : outgrown_) total += *old.block ? old.size : 0;
  std::erase_if(outgrown_, [](const Outgrown& old) { return !*old.block; });
  if (total <= most_outgrown_bytes) outgrown_.push_back({part, size, pool_.keep_as_spare(block)});
}

// It takes back memory that it has just had, so only another process can have got there first.
void Arenas::fit_if_possible() {
  try {
    fit();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::out_of_memory) throw;
  }
}

}  // namespace gpud::core::server
