#include "reference/call.hpp"

#include <algorithm>
#include <sstream>

namespace gpud::reference {
namespace {

const Attribute* find_attribute(const Call& call, const std::string& name) {
  const auto found = std::ranges::find(call.attributes, name, &Attribute::name);
  return found == call.attributes.end() ? nullptr : &*found;
}

std::string bracketed(const Shape& values) {
  std::string list;
  for (const int64_t value : values) list += (list.empty() ? "" : ", ") + std::to_string(value);
  return '[' + list + ']';
}

}  // namespace

bool Call::has(const std::string& name) const {
  return find_attribute(*this, name) != nullptr;
}

Shape Call::list(const std::string& name, const Shape& fallback) const {
  return has(name) ? find_attribute(*this, name)->values : fallback;
}

int64_t Call::integer(const std::string& name, int64_t fallback) const {
  return list(name, {fallback}).at(0);
}

Real Call::real(const std::string& name, Real fallback) const {
  if (!has(name)) return fallback;
  return list(name).empty() ? find_attribute(*this, name)->real : static_cast<Real>(integer(name));
}

DType Call::dtype_or(DType fallback) const {
  return has("dtype") ? static_cast<DType>(integer("dtype")) : fallback;
}

size_t Call::axis(int64_t fallback) const {
  const int64_t given = integer("axis", fallback);
  return given < 0 ? given + std::ssize(inputs[0].shape) : given;
}

std::string describe(const Call& call) {
  std::ostringstream out;
  const char* separator = "(";
  out << call.op;
  for (const Array& input : call.inputs) {
    out << separator;
    separator = ", ";
    if (input.is_scalar) {
      out << input.values[0];
    } else {
      out << label_of(input.dtype) << bracketed(input.shape);
    }
  }
  for (const Attribute& attribute : call.attributes) {
    out << ", " << attribute.name << '=';
    if (attribute.values.empty()) {
      out << attribute.real;
    } else {
      out << bracketed(attribute.values);
    }
  }
  return out.str() + ')';
}

}  // namespace gpud::reference
