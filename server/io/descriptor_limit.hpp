#pragma once

// Every client takes a descriptor. A process keeps some from them, so that it can still read keys,
// compile kernels, start workers, and tell a client why it is refused.

#include "base/error.hpp"
#include "base/os/handover.hpp"

namespace gpud::core::server {

/// To the hard limit, since the usual soft one is only 1,024. Children inherit it.
void raise_descriptor_limit();

/// True if this process is down to the descriptors that it keeps.
bool is_short_of_descriptors();

/// False once clients that wait for their refusal have taken half of those.
bool can_refuse_more_clients();

/// Throws if one more session, on this socket, would give an owner that has so many more than seven
/// eighths of the descriptors that other owners leave.
void require_descriptors_for_others(size_t held, const Descriptor& socket);

/// The refusal, which names the limit.
Error descriptor_shortage();

}  // namespace gpud::core::server
