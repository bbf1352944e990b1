#pragma once

#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

#include "protocol/dims.hpp"
#include "protocol/dtype.hpp"

namespace gpud::core {

/// Numbered and explained as Attribute.Key in gpud.capnp.
enum class AttributeKey : uint16_t { dtype, axis, keepdims };

AttributeKey attribute_from_name(std::string_view name);

struct Attribute {
  AttributeKey key;
  Dims values;
};

/// The arguments of an op that are not tensors. The accessors throw for a malformed value.
struct Attributes {
  std::vector<Attribute> items;

  /// Throws for a key that is unknown, repeated or not among `accepted`.
  void check_keys(std::initializer_list<AttributeKey> accepted) const;

  std::optional<DType> dtype() const;
  bool keepdims() const;

  /// Bit n is set if axis n is reduced.
  unsigned axis_mask(size_t rank) const;

 private:
  const Dims* find(AttributeKey key) const;
  std::optional<int64_t> single(AttributeKey key) const;
};

}  // namespace gpud::core
