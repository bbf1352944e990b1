#pragma once

#include <array>
#include <stdexcept>
#include <string>

namespace gpud::test {

using Sixteen = std::array<float, 16>;

inline Sixteen sixteen_ones() {
  Sixteen ones{};
  ones.fill(1);
  return ones;
}

/// A GPU API called with no daemon in between.
class Direct {
 public:
  virtual ~Direct() = default;

  /// Launches so many dependent kernels that each add 16 ones to 16 floats, and reads the last
  /// one's result. The floats start at 0 and carry on from call to call.
  virtual Sixteen add_and_read(int launches) = 0;

 protected:
  static void check(int status) {
    if (status != 0)
      throw std::runtime_error("a direct call failed with " + std::to_string(status));
  }
};

}  // namespace gpud::test

/// Opens the first device of that name, for the caller to delete. Throws if there is none.
extern "C" [[gnu::visibility("default")]] gpud::test::Direct* gpud_open_direct(const char* name);
