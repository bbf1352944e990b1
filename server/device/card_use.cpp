#include "server/device/card_use.hpp"

#include <algorithm>

#include "server/io/shared_memory.hpp"

namespace gpud::core::server {

Descriptor CardUse::make_file() {
  return make_inherited_file("card use");
}

CardUse::CardUse(int file, const Hardware& card) : slots_(map_shared<Slots>(file)) {
  if (!card.pci_address.empty())
    own_ = 1 + std::hash<std::string>()(card.pci_address) % (slots_->size() - 1);
}

void CardUse::note() {
  (*slots_)[own_].store(Clock::now().time_since_epoch().count(), std::memory_order_relaxed);
}

bool CardUse::was_used_since(Clock::time_point start) const {
  const auto is_later = [&](Clock::rep time) { return time > start.time_since_epoch().count(); };
  if (own_ == unknown) return std::ranges::any_of(*slots_, is_later);
  return is_later((*slots_)[own_]) || is_later((*slots_)[unknown]);
}

}  // namespace gpud::core::server
