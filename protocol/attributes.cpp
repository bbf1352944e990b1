#include "protocol/attributes.hpp"

#include <array>

#include "protocol/view_transforms.hpp"

namespace gpud::core {
namespace {

constexpr std::array<std::string_view, 3> names{"dtype", "axis", "keepdims"};

std::string_view name_of(AttributeKey key) {
  const auto number = static_cast<size_t>(key);
  if (number >= names.size()) fail(ErrorKind::invalid, "unknown attribute ", number);
  return names[number];
}

}  // namespace

AttributeKey attribute_from_name(std::string_view name) {
  const auto* found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) fail(ErrorKind::invalid, "unknown attribute '", name, "'");
  return static_cast<AttributeKey>(found - names.begin());
}

void Attributes::check_keys(std::initializer_list<AttributeKey> accepted) const {
  for (const Attribute& item : items) {
    const std::string_view name = name_of(item.key);
    if (std::find(accepted.begin(), accepted.end(), item.key) == accepted.end()) {
      fail(ErrorKind::invalid, "takes no '", name, "' attribute");
    }
    if (find(item.key) != &item.values) fail(ErrorKind::invalid, "'", name, "' is given twice");
  }
}

std::optional<DType> Attributes::dtype() const {
  const auto number = single(AttributeKey::dtype);
  if (!number) return std::nullopt;
  return dtype_from_number(*number);
}

bool Attributes::keepdims() const {
  return single(AttributeKey::keepdims).value_or(0) != 0;
}

unsigned Attributes::axis_mask(size_t rank) const {
  const Dims* axes = find(AttributeKey::axis);
  if (!axes) return (1U << rank) - 1;
  unsigned mask = 0;
  for (const int64_t axis : *axes) {
    const unsigned bit = 1U << resolve_axis(axis, rank);
    if (mask & bit) fail(ErrorKind::invalid, "axes ", *axes, " name an axis twice");
    mask |= bit;
  }
  return mask;
}

const Dims* Attributes::find(AttributeKey key) const {
  for (const Attribute& item : items) {
    if (item.key == key) return &item.values;
  }
  return nullptr;
}

std::optional<int64_t> Attributes::single(AttributeKey key) const {
  const Dims* values = find(key);
  if (!values) return std::nullopt;
  if (values->size() != 1) {
    fail(ErrorKind::invalid, "'", name_of(key), "' takes one value, not ", *values);
  }
  return (*values)[0];
}

}  // namespace gpud::core
