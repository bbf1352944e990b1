#include "base/content_hash.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <iomanip>

#include "base/error.hpp"

namespace gpud::core {

std::string ContentHash::to_string() const {
  return text(std::hex, std::setfill('0'), std::setw(16), high, std::setw(16), low);
}

Hasher::Hasher() : state_(XXH3_createState(), XXH3_freeState) {
  if (XXH3_128bits_reset(static_cast<XXH3_state_t*>(state_.get())) != XXH_OK)
    throw std::bad_alloc();
}

void Hasher::add(ConstBytes bytes) {
  XXH3_128bits_update(static_cast<XXH3_state_t*>(state_.get()), bytes.data, bytes.size);
}

ContentHash Hasher::hash() const {
  const XXH128_hash_t hash = XXH3_128bits_digest(static_cast<XXH3_state_t*>(state_.get()));
  return {hash.low64, hash.high64};
}

ContentHash hash_of(ConstBytes bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data, bytes.size);
  return {hash.low64, hash.high64};
}

}  // namespace gpud::core
