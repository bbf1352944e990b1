#include "protocol/tensor/view.hpp"

namespace gpud::core {

ByteRange checked_range(uint64_t offset, uint64_t size, uint64_t buffer_size) {
  if (offset > buffer_size || size > buffer_size - offset) {
    fail(ErrorKind::invalid, size, " bytes at byte ", offset, " lie outside their buffer of ",
         buffer_size, " bytes");
  }
  return {offset, offset + size};
}

}  // namespace gpud::core
