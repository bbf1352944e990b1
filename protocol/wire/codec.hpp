#pragma once

// Between messages and frames. Only encode.cpp and decode.cpp see Cap'n Proto.

#include "protocol/wire/command_writer.hpp"
#include "protocol/wire/frame.hpp"
#include "protocol/wire/messages.hpp"

namespace gpud::core {

/// The frame has room for `payload_size` bytes, which the caller fills.
Frame encode(const Request& request, size_t payload_size = 0);
Frame encode(const Reply& reply, size_t payload_size = 0);
Frame encode_batch(const CommandWriter& commands, size_t payload_size);

/// Throw `protocol` errors for anything malformed.
Request decode_request(const Frame& frame);
Reply decode_reply(const Frame& frame);

/// Throw `protocol` errors unless the frame is numbered as its message must be.
void check_numbering(const Request& request, const Frame& frame);
void check_numbering(const Reply& reply, const Frame& frame);

}  // namespace gpud::core
