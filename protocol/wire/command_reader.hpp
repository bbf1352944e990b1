#pragma once

#include "base/bytes.hpp"
#include "protocol/wire/messages.hpp"

namespace gpud::core {

/// Takes what a CommandWriter gave. Throws a `protocol` error for anything malformed.
std::vector<Command> read_commands(ConstBytes bytes);

/// Throws a `protocol` error for a list that is longer than its limit.
void check_count(uint64_t count, size_t limit, const char* what);

}  // namespace gpud::core
