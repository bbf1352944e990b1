#include "server/worker/commands.hpp"

#include "server/runtime/buffers.hpp"

namespace gpud::core::server {

std::optional<TensorRef> output_of(const Command& command) {
  if (const auto* apply = std::get_if<Apply>(&command)) {
    return apply->output.scalar ? std::nullopt : std::optional(apply->output);
  }
  if (const auto* load = std::get_if<Load>(&command)) return bytes_of(load->weight);
  const Write* write = write_in(command);
  if (write) return bytes_of(write->buffer, write->offset, write->size);
  return std::nullopt;
}

std::string_view name_of(const Command& command) {
  const auto* apply = std::get_if<Apply>(&command);
  if (apply && static_cast<size_t>(apply->op) < op_count()) return info(apply->op).name;
  constexpr std::array names{"allocate", "release",       "write",        "apply",  "read",
                             "sync",     "define",        "replay",       "forget", "set_fusion",
                             "count",    "set_timing",    "verify",       "load",   "store",
                             "reserve",  "set_profiling", "take_profile", "write",  "define_kernel",
                             "kernel",   "forget_kernel"};
  static_assert(names.size() == std::variant_size_v<Command>);
  return names[command.index()];
}

std::optional<TicketId> ticket_of(const Command& command) {
  if (const auto* read = std::get_if<Read>(&command)) return read->ticket;
  if (const auto* sync = std::get_if<Sync>(&command)) return sync->ticket;
  if (const auto* count = std::get_if<Count>(&command)) return count->ticket;
  if (const auto* verify = std::get_if<Verify>(&command)) return verify->ticket;
  if (const auto* load = std::get_if<Load>(&command)) return load->ticket;
  if (const auto* reserve = std::get_if<Reserve>(&command)) return reserve->ticket;
  if (const auto* take = std::get_if<TakeProfile>(&command)) return take->ticket;
  if (const auto* definition = std::get_if<DefineKernel>(&command)) return definition->ticket;
  return std::nullopt;
}

std::optional<TensorRef> download_of(const Command& command) {
  if (const auto* store = std::get_if<Store>(&command)) return bytes_of(store->weight);
  const auto* read = std::get_if<Read>(&command);
  if (read) return bytes_of(read->buffer, read->offset, read->size);
  return std::nullopt;
}

const Weight* weight_of(const Command& command) {
  if (const auto* load = std::get_if<Load>(&command)) return &load->weight;
  const auto* store = std::get_if<Store>(&command);
  return store != nullptr ? &store->weight : nullptr;
}

const Failure& cancellation() {
  static const auto failure =
      std::make_shared<const Error>(ErrorKind::cancelled, "the work was cancelled");
  return failure;
}

bool can_be_cancelled(const Command& command) {
  return is_op(command) || std::holds_alternative<Replay>(command) || ticket_of(command);
}

TensorRef bytes_of(const Weight& weight) {
  return bytes_of(weight.buffer, weight.offset, weight.size);
}

}  // namespace gpud::core::server
