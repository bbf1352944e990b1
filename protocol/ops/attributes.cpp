#include "protocol/ops/attributes.hpp"

#include <array>
#include <cmath>

#include "protocol/tensor/view_transforms.hpp"

namespace gpud::core {
namespace {

constexpr std::array attribute_table{
#define GPUD_ATTRIBUTE(name, form) AttributeInfo{#name, AttributeForm::form},
#include "protocol/ops/attributes.def"
};

bool has_word(std::string_view words, std::string_view word) {
  return (' ' + std::string(words) + ' ').find(' ' + std::string(word) + ' ') != std::string::npos;
}

AxisSet set_of(const Dims& axes, size_t rank) {
  AxisSet set;
  for (const int64_t given : axes) {
    const size_t axis = resolve_axis(given, rank);
    if (set.contains(axis)) fail(ErrorKind::invalid, "axes ", axes, " name an axis twice");
    set.bits |= AxisSet::only(axis).bits;
  }
  return set;
}

}  // namespace

size_t attribute_count() {
  return attribute_table.size();
}

const AttributeInfo& info(AttributeKey key) {
  const auto number = static_cast<size_t>(key);
  if (number >= attribute_table.size()) fail(ErrorKind::invalid, "unknown attribute ", number);
  return attribute_table[number];
}

AttributeKey attribute_from_name(std::string_view name) {
  for (size_t i = 0; i < attribute_table.size(); ++i) {
    if (attribute_table[i].name == name) return static_cast<AttributeKey>(i);
  }
  fail(ErrorKind::invalid, "unknown attribute '", name, "'");
}

void Attributes::check_keys(std::string_view accepted) const {
  for (const Attribute& item : items) {
    const auto [name, form] = info(item.key);
    const bool is_real = form == AttributeForm::real;
    if (!has_word(accepted, name)) fail(ErrorKind::invalid, "takes no '", name, "' attribute");
    if (find(item.key) != &item) fail(ErrorKind::invalid, "'", name, "' is given twice");
    if (!is_real && item.values.empty() && item.real != 0) {
      fail(ErrorKind::invalid, "'", name, "' takes integers, not ", item.real);
    }
    if (is_real && !std::isfinite(real(item.key, 0))) {
      fail(ErrorKind::invalid, "'", name, "' must be finite");
    }
  }
}

Dims Attributes::list(AttributeKey key, const std::optional<Dims>& fallback) const {
  if (const Attribute* item = find(key)) return item->values;
  if (!fallback) fail(ErrorKind::invalid, "needs a '", info(key).name, "' attribute");
  return *fallback;
}

int64_t Attributes::integer(AttributeKey key, std::optional<int64_t> fallback) const {
  if (fallback && !find(key)) return *fallback;
  const Dims values = list(key);
  if (values.size() != 1) {
    fail(ErrorKind::invalid, "'", info(key).name, "' takes one value, not ", values);
  }
  return values[0];
}

double Attributes::real(AttributeKey key, double fallback) const {
  const Attribute* item = find(key);
  if (!item) return fallback;
  return item->values.empty() ? item->real : static_cast<double>(integer(key));
}

bool Attributes::flag(AttributeKey key, bool fallback) const {
  return integer(key, fallback ? 1 : 0) != 0;
}

std::optional<DType> Attributes::dtype() const {
  if (!find(AttributeKey::dtype)) return std::nullopt;
  return dtype_from_number(integer(AttributeKey::dtype));
}

size_t Attributes::axis(size_t rank, int64_t fallback) const {
  return resolve_axis(integer(AttributeKey::axis, fallback), rank);
}

size_t Attributes::sole_axis(size_t rank) const {
  return rank == 1 ? axis(rank, 0) : resolve_axis(integer(AttributeKey::axis), rank);
}

AxisSet Attributes::reduced_axes(size_t rank) const {
  return find(AttributeKey::axis) ? set_of(list(AttributeKey::axis), rank) : AxisSet::all(rank);
}

AxisSet Attributes::normalised_axes(size_t rank) const {
  return set_of(list(AttributeKey::axis, Dims{-1}), rank);
}

const Attribute* Attributes::find(AttributeKey key) const {
  for (const Attribute& item : items) {
    if (item.key == key) return &item;
  }
  return nullptr;
}

}  // namespace gpud::core
