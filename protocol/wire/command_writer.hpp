#pragma once

#include "base/bytes.hpp"
#include "protocol/wire/messages.hpp"

namespace gpud::core {

/// A list of commands as the wire has it, encoded as each is added. A command's size depends on its
/// kind and the lengths of its lists, and never on its ids or other values.
class CommandWriter {
 public:
  /// If these throw, the command was not added. The second spares an op a copy.
  void add(const Command& command);
  void add(const Apply& apply);

  size_t count() const { return static_cast<size_t>(words_[0]); }
  ConstBytes bytes() const {
    return {reinterpret_cast<const std::byte*>(words_.data()), used_ * sizeof(uint64_t)};
  }

  /// Keeps the memory for the next list.
  void clear() {
    words_[0] = 0;
    used_ = 1;
  }

 private:
  class Appender;

  std::vector<uint64_t> words_{0};  // the count, the commands, and then spare room
  size_t used_ = 1;
};

}  // namespace gpud::core
