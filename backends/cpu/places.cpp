#include "backends/cpu/places.hpp"

namespace gpud::core::cpu {

Places places_at(const Task& task, HostMemory memory, int64_t position, size_t axes) {
  Places places;
  const size_t count = task.operands.size();
  for (size_t slot = 0; slot < count; ++slot) {
    const View& view = task.operands[slot];
    places.at(slot) = {slot < task.stored_operands() ? memory[slot] : nullptr, 0,
                       axes > 0 ? view.strides[axes - 1] : 0};
    // A quantized view's offset need not be a whole number of blocks.
    if (places[slot].memory != nullptr) {
      places[slot].memory += view.offset;
    } else {
      places[slot].first = static_cast<int64_t>(view.offset) / size_of(view.dtype);
    }
  }
  for (size_t axis = axes; axis-- > 0; position /= task.shape()[axis]) {
    const int64_t index = position % task.shape()[axis];
    for (size_t slot = 0; slot < count; ++slot)
      places[slot].first += index * task.operands[slot].strides[axis];
  }
  return places;
}

Places along_last_axis(const Task& task, Places places) {
  for (size_t slot = 0; const View& view : task.operands)
    places[slot++].stride = view.strides.back();
  return places;
}

Places along_row(const Task& task, Places places, int64_t row) {
  for (size_t slot = 0; slot < task.operands.size(); ++slot)
    places[slot].first += row * places[slot].stride;
  return along_last_axis(task, places);
}

void advance(const Task& task, Places& places, int64_t count) {
  for (size_t slot = 0; const View& view : task.operands)
    places[slot++].first += count * view.strides.back();
}

}  // namespace gpud::core::cpu
