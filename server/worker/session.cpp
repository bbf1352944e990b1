#include "server/worker/session.hpp"

#include <cmath>

#include "base/overloaded.hpp"
#include "protocol/wire/codec.hpp"
#include "server/process/log.hpp"
#include "server/worker/commands.hpp"

namespace gpud::core::server {
namespace {

constexpr double seconds_per_command = 1e-6;
constexpr double seconds_per_byte = 1e-10;  // between host and device
constexpr size_t max_unreported_failures = 256;

}  // namespace

Session::Session(const Workbench& bench, const Limits& limits, Tenant tenant)
    : bench_(bench),
      tenant_(std::move(tenant)),
      info_(bench.info),
      jobs_(limits),
      planner_(bench.device, bench.pool, jobs_),
      buffers_(bench.pool, planner_, tenant_.limits),
      replay_plans_(bench.device, bench.info, bench.pool, programs_, buffers_, jobs_) {}

bool Session::take_turn(Turn& turn) {
  if (mailbox_.is_closed()) {
    jobs_.clear();
    compilations_.clear();
    transfer_.reset();
    replay_plans_.clear();
    buffers_.clear();
    programs_.clear();
    return false;
  }
  if (mailbox_.is_paused()) return false;
  bench_.pool.charge_to(tenant_.account);
  while (delivery_ || start_next_batch()) {
    while (!current_script().is_done()) {
      Script& script = current_script();
      is_replaying_ = &script == &replay_;
      const Command& command = script.commands[script.position];
      const Progress progress = advance(command, turn);
      if (progress != Progress::done) return progress == Progress::out_of_time;
      if (const auto* write = std::get_if<Write>(&command)) payload_used_ += write->size;
      ++script.position;
      begun_ = false;
      if (replay_.is_done()) replay_plans_.end(planner_.transfers() == transfers_before_replay_);
    }
    mailbox_.finish_batch();
    delivery_.reset();
    batch_ = replay_ = {};
  }
  return false;
}

Session::Script Session::script_of(std::vector<Command> commands) {
  ++plans_built_;
  std::vector<bool> deferred;
  try {
    deferred = bench_.fusion.plan(commands);
  } catch (const std::bad_alloc&) {
    deferred.resize(commands.size());  // fusing nothing gives the same results
  }
  return {std::move(commands), std::move(deferred)};
}

bool Session::start_next_batch() {
  delivery_ = mailbox_.take();
  if (!delivery_) return false;
  batch_ = script_of(std::move(delivery_->batch.commands));
  payload_used_ = 0;
  return true;
}

void Session::follow_verifier() {
  const uint64_t revision = bench_.verifier.revision();
  if (is_replaying_ || std::exchange(verifier_revision_, revision) == revision) return;
  bench_.verifier.amend(info_, jobs_.limits().tuning);
  jobs_.set_portable_dtypes(bench_.verifier.portable_dtypes());
  replay_plans_.clear();
}

Session::Progress Session::advance(const Command& command, Turn& turn) {
  if (ticket_of(command) && !mailbox_.has_room()) return Progress::blocked;
  if (!turn.has_time()) return Progress::out_of_time;
  if (mailbox_.is_cancelled(*delivery_) && can_be_cancelled(command)) {
    cancel(command, turn);
    return Progress::done;
  }
  if (!begun_) follow_verifier();
  if (const auto* replay = std::get_if<Replay>(&command); replay && !begun_) {
    if (!turn.admit(seconds_to_begin(*replay))) return Progress::out_of_time;
  }
  try {
    if (!std::exchange(begun_, true)) {
      turn.spend(seconds_per_command);
      if (!is_replaying_) ++command_number_;
      begin(command);
    }
    if (jobs_.front() || std::holds_alternative<Verify>(command))
      bench_.activity.note(name_of(command), tenant_.label);
    Progress progress = run_jobs(turn);
    if (progress == Progress::done) progress = complete(command, turn);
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

void Session::cancel(const Command& command, Turn& turn) {
  static const auto failure =
      std::make_shared<const Error>(ErrorKind::cancelled, "the work was cancelled");
  turn.spend(seconds_per_command);
  if (!begun_ && !is_replaying_) ++command_number_;
  fail_command(command, failure);
}

double Session::seconds_to_begin(const Replay& replay) {
  const ReplayPlans::Stage stage = replay_plans_.stage_of(replay, fuses_);
  if (stage == ReplayPlans::Stage::ready) return 0;
  if (stage == ReplayPlans::Stage::noted) return HUGE_VAL;
  return static_cast<double>(programs_.size_of(replay.program)) * seconds_per_command;
}

Session::Progress Session::run_jobs(Turn& turn) {
  Progress refusal = Progress::out_of_time;
  const auto admit =
      Overloaded{[&](const HostStep& step) {
                   // The host looks at each byte, which takes longer than moving it.
                   return turn.admit(seconds_per_command +
                                     static_cast<double>(step.bytes_moved) * 20 * seconds_per_byte);
                 },
                 [&](const RecordedJob& job) {
                   if (!turn.admit(job.seconds)) return false;
                   launches_ += job.launches;
                   return true;
                 },
                 [&](const DeviceJob& job) {
                   const bool prepared = bench_.device.is_prepared(job.task);
                   if (!prepared && must_wait_for(bench_.device.compilation_for(job.task))) {
                     refusal = Progress::blocked;
                     return false;
                   }
                   if (!turn.admit(prepared ? job.seconds : HUGE_VAL)) return false;
                   if (is_replaying_) replay_plans_.note(job);
                   ++launches_;
                   return true;
                 }};
  while (const Job* next = jobs_.front()) {
    if (!std::visit(admit, *next)) return refusal;
    run_front(*next);
    for (const auto& compilation : std::exchange(compilations_, {})) {
      if (times_ && compilation->is_done()) compile_seconds_ += compilation->seconds();
    }
  }
  return Progress::done;
}

bool Session::must_wait_for(std::shared_ptr<Compilation> compilation) {
  if (!compilation) return false;
  const bool is_done = compilation->is_done();
  if (std::ranges::count(compilations_, compilation) == 0) {
    compilations_.push_back(compilation);
    if (!is_done) new_compilation_ = std::move(compilation);
  }
  return !is_done;
}

void Session::run_front(const Job& job) {
  Device& device = bench_.device;
  const auto run = [&] { jobs_.run_front(device); };
  const auto* single = std::get_if<DeviceJob>(&job);
  if (single && profile_.is_enabled()) {
    const Script& script = current_script();
    ProfiledLaunch launch{{}, "task", {}, {}, 0, false};
    if (const auto* apply = std::get_if<Apply>(&script.commands[script.position])) {
      launch.ops = {{apply->op, command_number_}};
      launch.shape = apply->output.view.shape;
      launch.tensors = {{apply->output.view.dtype, launch.shape, true}};
    }
    launch.seconds = device.time(run);
    profile_.add(std::move(launch));
  } else if (!times_ || std::holds_alternative<HostStep>(job)) {
    run();
  } else if (single && !device.is_prepared(single->task)) {
    compile_seconds_ += device.Device::time(run);  // by the host's clock
  } else {
    device_seconds_ += device.time(run);
  }
}

void Session::begin(const Command& command) {
  std::visit(
      Overloaded{
          [&](const Allocate& allocate) { begin_allocate(allocate); },
          [&](const Release& release) { buffers_.release(release.buffer); },
          [&](const Write& write) {
            begin_writing(bytes_of(write.buffer, write.offset, write.size));
          },
          [&](const Load& load) {
            transfer_.emplace(WeightTransfer::Direction::load, bench_.weights, tenant_.owner_id,
                              load.weight, begin_writing(bytes_of(load.weight)));
          },
          [&](const Store& store) {
            transfer_.emplace(WeightTransfer::Direction::store, bench_.weights, tenant_.owner_id,
                              store.weight, begin_reading(bytes_of(store.weight)));
          },
          [&](const Apply& apply) { begin_apply(apply); },
          [&](const Read& read) {
            begin_reading(bytes_of(read.buffer, read.offset, read.size));
            bytes_sent_ = 0;
          },
          [&](const Define& definition) {
            replay_plans_.forget(definition.program);
            programs_.define(definition);
          },
          [&](const Replay& replay) { begin_replay(replay); },
          [&](const Forget& forget) {
            replay_plans_.forget(forget.program);
            programs_.forget(forget.program);
          },
          [&](const SetFusion& fusion) { fuses_ = fusion.enabled; },
          [&](const SetTiming& timing) { times_ = timing.enabled; },
          [](const Verify& verify) {
            info(verify.op);
            info(verify.dtype);
          },
          [&](const Reserve& reserve) { begin_reserve(reserve); },
          [&](const SetProfiling& profiling) { profile_.set_enabled(profiling.enabled); },
          [](const TakeProfile&) {}, [](const Count&) {}, [](const Sync&) {}},
      command);
}

Operand Session::begin_writing(const TensorRef& bytes) {
  Operand place = buffers_.locate(bytes);
  buffers_.prepare_output(bytes);
  return place;
}

Operand Session::begin_reading(const TensorRef& bytes) {
  Operand place = buffers_.locate(bytes);
  buffers_.prepare_input(bytes);
  return place;
}

void Session::begin_allocate(const Allocate& allocate) {
  const Script& script = current_script();
  if (!is_replaying_ && allocate.buffer >= first_reserved_buffer) {
    fail(ErrorKind::invalid, "buffer ids from 2^63 are reserved");
  }
  const bool is_too_large = allocate.size > bench_.info.max_allocation;
  buffers_.allocate(allocate.buffer, allocate.size,
                    fuses_ && script.deferred[script.position] && !is_too_large);
}

void Session::begin_apply(const Apply& apply) {
  Call call{apply.op, {}, apply.attributes, {}, {}};
  call.inputs.reserve(apply.inputs.size());
  for (const TensorRef& input : apply.inputs) call.inputs.push_back(buffers_.argument(input));
  call.output = buffers_.locate(apply.output);
  call.signature = infer(apply.op, apply.inputs, apply.attributes, info_);
  check_output(apply.op, call.signature, call.output.view);

  for (const TensorRef& input : apply.inputs) buffers_.prepare_input(input);
  if (call.output.block) {
    buffers_.prepare_output(apply.output);
    plan(planner_, std::move(call));
  } else {
    buffers_.defer(apply.output.buffer, planner_.fitted(expression_of(call)));
  }
}

void Session::begin_reserve(const Reserve& reserve) {
  programs_.expand(reserve.replay, buffers_, info_);
  mailbox_.reply(encode(Result{reserve.ticket, true, std::nullopt}));
  if (!reserve.runs) return;
  Command& command = batch_.commands[batch_.position];
  command = Replay(reserve.replay);
  begin_replay(std::get<Replay>(command));
}

void Session::begin_replay(const Replay& replay) {
  if (replay_plans_.stage_of(replay, fuses_) == ReplayPlans::Stage::noted) ++recordings_;
  if (replay_plans_.begin(replay, fuses_)) return;
  transfers_before_replay_ = planner_.transfers();
  replay_ = script_of(programs_.expand(replay, buffers_, info_));
}

Session::Progress Session::complete(const Command& command, Turn& turn) {
  if (const auto* write = std::get_if<Write>(&command)) return complete_write(*write, turn);
  if (const auto* read = std::get_if<Read>(&command)) return complete_read(*read, turn);
  if (transfer_) {
    if (!transfer_->advance(bench_.device, turn)) return Progress::out_of_time;
    transfer_.reset();
    if (const auto ticket = ticket_of(command))
      mailbox_.reply(encode(Result{*ticket, true, std::nullopt}));
  }
  if (const auto* sync = std::get_if<Sync>(&command)) {
    if (!turn.admit(0)) return Progress::out_of_time;
    complete_sync(*sync);
    turn.note_device_is_idle();
  }
  if (const auto* verify = std::get_if<Verify>(&command)) return complete_verify(*verify, turn);
  if (const auto* take = std::get_if<TakeProfile>(&command))
    return profile_.send(take->ticket, mailbox_) ? Progress::done : Progress::blocked;
  if (const auto* asked = std::get_if<Count>(&command)) {
    Frame frame = encode(Result{asked->ticket, true, std::nullopt}, sizeof(uint64_t));
    store_unaligned(frame.payload().data, count(asked->counter));
    mailbox_.reply(std::move(frame));
  }
  return Progress::done;
}

// A chunk of a long transfer takes a whole turn, so the executor copies it to or from a GPU while
// the network thread is busy with its neighbour.
double Session::seconds_to_move(uint64_t size, bool is_bulk) const {
  if (is_bulk && bench_.info.kind != DeviceKind::cpu) return Turn::full_seconds;
  return static_cast<double>(size) * seconds_per_byte;
}

Session::Progress Session::complete_write(const Write& write, Turn& turn) {
  if (write.size == 0) return Progress::done;
  if (!turn.admit(seconds_to_move(write.size, write.size >= transfer_chunk_size)))
    return Progress::out_of_time;
  const Operand target = buffers_.locate(bytes_of(write.buffer, write.offset, write.size));
  bench_.device.write(*target.block->memory, target.view.offset,
                      {delivery_.value().frame.payload().data + payload_used_, write.size});
  return Progress::done;
}

Session::Progress Session::complete_read(const Read& read, Turn& turn) {
  const Operand source = buffers_.locate(bytes_of(read.buffer, read.offset, read.size));
  while (mailbox_.has_room()) {
    const size_t size = std::min<uint64_t>(read.size - bytes_sent_, transfer_chunk_size);
    if (!turn.admit(seconds_to_move(size, read.size > mebibyte))) return Progress::out_of_time;
    const bool last = bytes_sent_ + size == read.size;
    Frame frame = encode(Result{read.ticket, last, std::nullopt}, size);
    if (size > 0) {
      bench_.device.read(*source.block->memory, source.view.offset + bytes_sent_, frame.payload());
      ++host_waits_;
      turn.note_device_is_idle();
    }
    mailbox_.reply(std::move(frame));
    bytes_sent_ += size;
    if (last) return Progress::done;
  }
  return Progress::blocked;
}

// Its calls are small, so it starts again after each kernel that it has had to wait for.
Session::Progress Session::complete_verify(const Verify& verify, Turn& turn) {
  if (!compilations_.empty() && must_wait_for(compilations_.back())) return Progress::blocked;
  if (!turn.admit(HUGE_VAL)) return Progress::out_of_time;
  std::optional<Error> error;
  try {
    bench_.device.without_compiling(
        [&] { error = bench_.verifier.verify(verify.op, verify.dtype, jobs_.limits()); });
  } catch (const CompilationNeeded& needed) {
    return must_wait_for(needed.compilation) ? Progress::blocked : Progress::out_of_time;
  }
  compilations_.clear();
  mailbox_.reply(encode(Result{verify.ticket, true, std::move(error)}));
  return Progress::done;
}

void Session::complete_sync(const Sync& sync) {
  bench_.device.finish();
  ++host_waits_;
  Result result{sync.ticket, true, std::nullopt};
  if (!unreported_.empty()) result.error = *unreported_.front();
  unreported_.clear();
  mailbox_.reply(encode(result));
}

uint64_t Session::count(Counter counter) const {
  switch (counter) {
    case Counter::launches:
      return launches_;
    case Counter::compilations:
      return bench_.device.counts().compiled;
    case Counter::cached_kernels:
      return bench_.device.counts().cached;
    case Counter::cached_plans:
      return bench_.fusion.cached_plans();
    case Counter::memory:
      return bench_.pool.held();
    case Counter::device_nanoseconds:
      return std::llround(device_seconds_ * 1e9);
    case Counter::compile_nanoseconds:
      return std::llround(compile_seconds_ * 1e9);
    case Counter::free_memory:
      return bench_.pool.free_memory_of_payer();
    case Counter::plans_built:
      return plans_built_;
    case Counter::host_waits:
      return host_waits_ + planner_.transfers();
    case Counter::recordings:
      return recordings_;
  }
  fail(ErrorKind::invalid, "unknown counter ", static_cast<int>(counter));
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
  compilations_.clear();
  transfer_.reset();
  replay_plans_.end(false);
  buffers_.fail(output_of(command), failure);
  if (const auto* replay = std::get_if<Replay>(&command)) {
    replay_ = {};
    for (const TensorRef& output : programs_.outputs_of(*replay)) buffers_.fail(output, failure);
  }
  if (const std::optional<TicketId> ticket = ticket_of(command)) {
    std::erase(unreported_, failure);
    mailbox_.reply(encode(Result{*ticket, true, *failure}));
  }
}

}  // namespace gpud::core::server
