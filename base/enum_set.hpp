#pragma once

#include <cstdint>

namespace gpud::core {

/// Bit n stands for enumerator n.
template <class Enum>
struct EnumSet {
  uint64_t bits = 0;

  /// Defined for each enum that needs it.
  static EnumSet all();

  bool contains(Enum member) const { return (bits & bit(member)) != 0; }
  void set(Enum member, bool present) { bits = present ? bits | bit(member) : bits & ~bit(member); }

 private:
  static uint64_t bit(Enum member) { return uint64_t{1} << static_cast<unsigned>(member); }
};

}  // namespace gpud::core
