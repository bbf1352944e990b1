#pragma once

// What a session needs to know of any command.

#include "protocol/wire/messages.hpp"
#include "server/runtime/damage.hpp"

namespace gpud::core::server {

std::string_view name_of(const Command& command);

/// Whether it is a call in a graph.
inline bool is_op(const Command& command) {
  return std::holds_alternative<Apply>(command) || std::holds_alternative<RunKernel>(command);
}

/// Of a command that is answered.
std::optional<TicketId> ticket_of(const Command& command);

/// What it writes, which need not be valid.
std::optional<TensorRef> output_of(const Command& command);

/// What it takes off the device, which need not be valid either.
std::optional<TensorRef> download_of(const Command& command);

/// Of a Load or a Store; otherwise null.
const Weight* weight_of(const Command& command);

/// What the results of cancelled work report.
const Failure& cancellation();

/// Whether it is work or a question. The others only change what the session holds.
bool can_be_cancelled(const Command& command);

TensorRef bytes_of(const Weight& weight);

}  // namespace gpud::core::server
