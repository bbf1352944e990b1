#include "server/worker/session.hpp"

#include <cmath>

#include "protocol/codec.hpp"
#include "protocol/overloaded.hpp"
#include "server/log.hpp"

namespace gpud::core::server {
namespace {

constexpr double seconds_per_command = 1e-6;
constexpr double seconds_per_byte = 1e-10;  // between host and device
constexpr size_t max_unreported_failures = 256;

std::optional<TensorRef> output_of(const Command& command) {
  if (const auto* apply = std::get_if<Apply>(&command)) return apply->output;
  const auto* write = std::get_if<Write>(&command);
  if (write) return bytes_of(write->buffer, write->offset, write->size);
  return std::nullopt;
}

std::string_view name_of(const Command& command) {
  const auto* apply = std::get_if<Apply>(&command);
  if (apply && static_cast<size_t>(apply->op) < op_count()) return info(apply->op).name;
  constexpr std::array names{"allocate", "release", "write", "apply", "read", "sync"};
  static_assert(names.size() == std::variant_size_v<Command>);
  return names[command.index()];
}

/// The ticket of a command that is answered.
std::optional<TicketId> ticket_of(const Command& command) {
  if (const auto* read = std::get_if<Read>(&command)) return read->ticket;
  if (const auto* sync = std::get_if<Sync>(&command)) return sync->ticket;
  return std::nullopt;
}

}  // namespace

Session::Session(const Workbench& bench)
    : bench_(bench),
      jobs_(bench.limits),
      planner_(bench.pool, jobs_),
      buffers_(bench.pool, planner_) {}

bool Session::take_turn(Turn& turn) {
  if (mailbox_.is_closed()) {
    jobs_.clear();
    buffers_.clear();
    return false;
  }
  if (!delivery_) delivery_ = mailbox_.take();
  for (; delivery_; delivery_ = mailbox_.take()) {
    for (const auto& commands = delivery_->batch.commands; position_ < commands.size();
         ++position_) {
      const Command& command = commands[position_];
      const Progress progress = advance(command, turn);
      if (progress != Progress::done) return progress == Progress::out_of_time;
      if (const auto* write = std::get_if<Write>(&command)) payload_used_ += write->size;
      ++command_number_;
      begun_ = false;
    }
    mailbox_.finish_batch();
    position_ = 0;
    payload_used_ = 0;
  }
  return false;
}

Session::Progress Session::advance(const Command& command, Turn& turn) {
  if (ticket_of(command) && !mailbox_.has_room()) return Progress::blocked;
  if (!turn.has_time()) return Progress::out_of_time;
  try {
    if (!std::exchange(begun_, true)) {
      turn.spend(seconds_per_command);
      begin(command);
    }
    const Progress progress = run_jobs(turn) ? complete(command, turn) : Progress::out_of_time;
    if (progress == Progress::done) buffers_.commit(output_of(command));
    return progress;
  } catch (const InheritedFailure& inherited) {
    fail_command(command, inherited.failure);
  } catch (const std::exception& exception) {
    const Error error = to_error(exception);
    if (error.kind() == ErrorKind::state_lost) throw;
    fail_command(command, record(command, error));
  }
  return Progress::done;
}

bool Session::run_jobs(Turn& turn) {
  std::vector<Memory*> memory;
  for (const Job* job = jobs_.front(); job; job = jobs_.front()) {
    const bool prepared = bench_.device.is_prepared(job->task);
    if (!turn.admit(prepared ? estimate_seconds(job->task, bench_.limits) : HUGE_VAL)) return false;
    memory.clear();
    for (const auto& block : job->blocks) memory.push_back(block->memory);
    bench_.device.run(job->task, memory);
    jobs_.pop();
  }
  return true;
}

void Session::begin(const Command& command) {
  std::visit(Overloaded{[&](const Allocate& allocate) {
                          buffers_.allocate(allocate.buffer, allocate.size);
                        },
                        [&](const Release& release) { buffers_.release(release.buffer); },
                        [&](const Write& write) {
                          const TensorRef bytes = bytes_of(write.buffer, write.offset, write.size);
                          buffers_.locate(bytes);
                          buffers_.prepare_output(bytes);
                        },
                        [&](const Apply& apply) { begin_apply(apply); },
                        [&](const Read& read) {
                          const TensorRef bytes = bytes_of(read.buffer, read.offset, read.size);
                          buffers_.locate(bytes);
                          buffers_.prepare_input(bytes);
                          bytes_sent_ = 0;
                        },
                        [](const Sync&) {}},
             command);
}

void Session::begin_apply(const Apply& apply) {
  std::vector<Operand> inputs;
  std::vector<View> views;
  for (const TensorRef& input : apply.inputs) {
    inputs.push_back(buffers_.locate(input));
    views.push_back(input.view);
  }
  Operand output = buffers_.locate(apply.output);
  const Signature signature = infer(apply.op, views, apply.attributes, bench_.info);
  check_output(apply.op, signature, output.view);

  for (const TensorRef& input : apply.inputs) buffers_.prepare_input(input);
  buffers_.prepare_output(apply.output);
  planner_.plan({apply.op, signature, apply.attributes, std::move(inputs), std::move(output)});
}

Session::Progress Session::complete(const Command& command, Turn& turn) {
  if (const auto* write = std::get_if<Write>(&command)) return complete_write(*write, turn);
  if (const auto* read = std::get_if<Read>(&command)) return complete_read(*read, turn);
  if (const auto* sync = std::get_if<Sync>(&command)) {
    if (!turn.admit(0)) return Progress::out_of_time;
    complete_sync(*sync);
    turn.note_device_is_idle();
  }
  return Progress::done;
}

Session::Progress Session::complete_write(const Write& write, Turn& turn) {
  if (write.size == 0) return Progress::done;
  if (!turn.admit(static_cast<double>(write.size) * seconds_per_byte)) return Progress::out_of_time;
  const Operand target = buffers_.locate(bytes_of(write.buffer, write.offset, write.size));
  bench_.device.write(*target.block->memory, target.view.offset,
                      {delivery_.value().frame.payload().data + payload_used_, write.size});
  return Progress::done;
}

Session::Progress Session::complete_read(const Read& read, Turn& turn) {
  const Operand source = buffers_.locate(bytes_of(read.buffer, read.offset, read.size));
  while (mailbox_.has_room()) {
    const size_t size = std::min<uint64_t>(read.size - bytes_sent_, transfer_chunk_size);
    if (!turn.admit(static_cast<double>(size) * seconds_per_byte)) return Progress::out_of_time;
    const bool last = bytes_sent_ + size == read.size;
    Frame frame = encode(Result{read.ticket, last, std::nullopt}, size);
    if (size > 0) {
      bench_.device.read(*source.block->memory, source.view.offset + bytes_sent_, frame.payload());
      turn.note_device_is_idle();
    }
    mailbox_.reply(std::move(frame));
    bytes_sent_ += size;
    if (last) return Progress::done;
  }
  return Progress::blocked;
}

void Session::complete_sync(const Sync& sync) {
  bench_.device.finish();
  Result result{sync.ticket, true, std::nullopt};
  if (!unreported_.empty()) result.error = *unreported_.front();
  unreported_.clear();
  mailbox_.reply(encode(result));
}

Failure Session::record(const Command& command, const Error& error) {
  auto failure = std::make_shared<const Error>(
      error.kind(), text(name_of(command), " (command ", command_number_, "): ", error.what()));
  log(error.kind() == ErrorKind::internal ? LogLevel::error : LogLevel::debug, failure->what());
  if (unreported_.size() < max_unreported_failures) unreported_.push_back(failure);
  return failure;
}

void Session::fail_command(const Command& command, const Failure& failure) {
  jobs_.clear();
  buffers_.fail(output_of(command), failure);
  if (const std::optional<TicketId> ticket = ticket_of(command)) {
    std::erase(unreported_, failure);
    mailbox_.reply(encode(Result{*ticket, true, *failure}));
  }
}

}  // namespace gpud::core::server
