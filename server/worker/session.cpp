#include "server/worker/session.hpp"

#include <cmath>

#include "base/overloaded.hpp"
#include "protocol/wire/codec.hpp"
#include "protocol/wire/compression.hpp"
#include "server/process/log.hpp"
#include "server/worker/commands.hpp"

namespace gpud::core::server {
namespace {

constexpr double seconds_per_command = 1e-6;
constexpr double seconds_per_byte = 1e-10;  // between host and device

void log_failure(const Error& error) {
  log(error.kind() == ErrorKind::internal ? LogLevel::error : LogLevel::debug, error.what());
}

}  // namespace

Session::Session(const Workbench& bench, const Limits& limits, Tenant tenant)
    : bench_(bench),
      tenant_(std::move(tenant)),
      info_(bench.info),
      buffers_(bench.pool, tenant_.limits),
      runtime_(bench.device, info_, bench.pool, limits, buffers_),
      stretch_(buffers_, bench.info.max_allocation, user_kernels_) {
  const auto note_op = [this](const OpInfo& op) {
    bench_.activity.note(op.name, tenant_.label);
    latest_op_.store(&op, std::memory_order_relaxed);
    has_begun_op_.store(true, std::memory_order_relaxed);
  };
  runtime_.events = {note_op, log_failure, nullptr};
  runtime_.undecided = bench.kernels.add_to(runtime_.limits.tuning);
}

bool Session::take_turn(Turn& turn) {
  awaits_scout_ = false;
  if (mailbox_.is_closed()) {
    runtime_.clear();
    transfer_.reset();
    buffers_.clear();
    programs_.clear();
    user_kernels_.clear();
    return false;
  }
  if (mailbox_.is_paused()) {
    profile_.set_busy(false);
    return false;
  }
  bench_.pool.charge_to(tenant_.account);
  device_waits_before_ = bench_.device.counts().waits;
  profile_.set_busy(true);
  const bool has_more = run_batches(turn);
  // A session that waits for a kernel is at work, and one that waits for its client is not.
  if (!delivery_ || !mailbox_.has_room()) profile_.set_busy(false);
  host_waits_ = count(Counter::host_waits);
  return has_more;
}

std::string_view Session::take_running_op(bool has_queued_ops) {
  const bool is_at_work = has_begun_op_.exchange(false) || has_queued_ops;
  const OpInfo* op = latest_op_;
  return is_at_work && op != nullptr ? op->name : "";
}

bool Session::run_batches(Turn& turn) {
  while (delivery_ || start_next_batch()) {
    while (position_ < commands().size()) {
      Progress progress{};
      try {
        progress = advance(turn);
      } catch (const KernelUndecided& needed) {
        progress = decide_kernel(needed.workload);
      }
      if (progress != Progress::done) return progress == Progress::out_of_time;
    }
    commands_before_ += commands().size();
    mailbox_.finish_batch();
    delivery_.reset();
  }
  return false;
}

bool Session::start_next_batch() {
  delivery_ = mailbox_.take();
  if (!delivery_) return false;
  position_ = payload_used_ = end_of_singles_ = 0;
  reach_ = max_batch_commands;
  is_uploaded_.assign(commands().size(), false);
  return true;
}

Progress Session::advance(Turn& turn) {
  if (is_uploaded_[position_]) {
    ++position_;
    return Progress::done;
  }
  const Command& command = commands()[position_];
  if (ticket_of(command) && !mailbox_.has_room()) return Progress::blocked;
  if (!turn.has_time() && !is_in_stretch_) return Progress::out_of_time;
  if (is_in_stretch_) return advance_stretch(turn);
  if (!has_begun_) {
    turn.spend(seconds_per_command);
    follow_verifier();
    if (const std::optional<Progress> progress = begin_stretch(turn)) return *progress;
  }
  const Progress progress = advance_command(command, turn);
  if (progress != Progress::done) return progress;
  payload_used_ += payload_size_of(command);
  has_begun_ = false;
  replay_.reset();
  transfer_.reset();
  compilation_.reset();
  ++position_;
  return progress;
}

void Session::follow_verifier() {
  const uint64_t revision = bench_.verifier.revision();
  if (std::exchange(verifier_revision_, revision) == revision) return;
  bench_.verifier.amend(info_, runtime_.limits.tuning);
  runtime_.limits.portable_dtypes = bench_.verifier.portable_dtypes();
  runtime_.forget_plans();
}

/// No plan has used the workload yet, so no result changes its bits.
Progress Session::decide_kernel(Workload workload) {
  const auto now = std::chrono::steady_clock::now();
  if (!first_awaited_) first_awaited_ = now;
  awaits_scout_ = true;  // before looking, so that no news is missed
  Tuning known;
  if (bench_.kernels.add_to(known).contains(workload)) {
    bench_.kernels.hurry(workload);
    if (now - *first_awaited_ < bench_.kernels.longest_wait) return Progress::blocked;
    log(LogLevel::warning, tenant_.label, " keeps the default kernel for ", name_of(workload),
        ", since no other was checked in time");
  }
  awaits_scout_ = false;
  if (known.contains(workload)) runtime_.limits.tuning[workload] = known[workload];
  runtime_.undecided.erase(workload);
  return Progress::done;
}

Progress Session::advance_command(const Command& command, Turn& turn) {
  if (mailbox_.is_cancelled(*delivery_) && can_be_cancelled(command)) {
    fail_command(command, cancellation());
    return Progress::done;
  }
  try {
    if (!has_begun_) has_begun_ = begin(command, turn);
    if (!has_begun_) return Progress::out_of_time;
    const Progress progress = runtime_.advance(turn);
    return progress == Progress::done ? complete(command, turn) : progress;
  } catch (const std::exception&) {
    fail_command(command);
  }
  return Progress::done;
}

bool Session::begin(const Command& command, Turn& turn) {
  if (const auto* replay = std::get_if<Replay>(&command))
    return begin_replay(*replay, nullptr, turn);
  if (const auto* reserve = std::get_if<Reserve>(&command))
    return begin_replay(reserve->replay, reserve, turn);
  if (runtime_.failures.is_far_behind()) runtime_.failures.catch_up();
  if (const auto bytes = output_of(command)) return begin_transfer(*bytes, true, turn);
  if (const auto bytes = download_of(command)) return begin_transfer(*bytes, false, turn);
  const auto set_profiling = [&](const SetProfiling& profiling) {
    profile_.set_detail(profiling.detail);
    runtime_.events.on_profiled = nullptr;
    if (profiling.detail == ProfileDetail::launches)
      runtime_.events.on_profiled = [this](ProfiledLaunch launch) {
        profile_.add(std::move(launch));
      };
  };
  std::visit(
      Overloaded{[&](const Allocate& allocation) { buffers_.allocate(allocation); },
                 [&](const Release& release) {
                   buffers_.release(release.buffer);
                   runtime_.failures.forget(release.buffer);
                 },
                 [&](const Define& definition) {
                   runtime_.forget_program(definition.program);
                   programs_.define(definition);
                 },
                 [&](const Forget& forget) {
                   runtime_.forget_program(forget.program);
                   programs_.forget(forget.program);
                 },
                 [&](const DefineKernel& definition) { begin_definition(definition); },
                 [&](const ForgetKernel& forget) { user_kernels_.forget(forget.kernel); },
                 [&](const SetFusion& fusion) { runtime_.fuses = fusion.enabled; },
                 [&](const SetTiming& timing) { runtime_.launcher.is_timing = timing.enabled; },
                 set_profiling,
                 [](const Verify& verify) {
                   if (info(verify.op).op == Op::kernel)
                     fail(ErrorKind::invalid, "a user's kernel has no reference");
                   info(verify.dtype);
                 },
                 [](const auto&) {}},
      command);
  return true;
}

bool Session::begin_replay(const Replay& replay, const Reserve* reserve, Turn& turn) {
  const ReplayWork& work = replay_.emplace(programs_.for_replay(replay), replay,
                                           number_of(position_), buffers_, user_kernels_);
  if (!runtime_.prepare(work, turn, reserve ? std::optional(replay.program) : std::nullopt))
    return false;
  if (reserve != nullptr) mailbox_.reply(encode(Result{reserve->ticket, true, std::nullopt}));
  if (reserve == nullptr || reserve->runs) {
    turn.make_room_for_plan(runtime_.prepared_seconds());
    runtime_.start(work);
  } else {
    runtime_.abandon();
  }
  return true;
}

bool Session::begin_transfer(const TensorRef& bytes, bool writes, Turn& turn) {
  const Buffer& buffer = buffers_.at(bytes.buffer);
  check_view(bytes.view, buffer.size);
  bytes_sent_ = 0;
  if (bytes.view.empty()) return true;
  if (!writes) {
    if (runtime_.failures.is_behind() && !turn.admit(0)) return false;
    if (Failure failure = runtime_.failures.find(bytes.buffer, bytes.view))
      throw InheritedFailure(std::move(failure));
  }
  const ByteRange range = footprint(bytes.view);
  runtime_.start_zeroing(buffer, writes ? range.begin : range.end);
  return true;
}

Area Session::area_of(const TensorRef& bytes) {
  return Area(*buffers_.at(bytes.buffer).block, bytes.view.offset);
}

Progress Session::complete(const Command& command, Turn& turn) {
  if (const auto bytes = download_of(command); bytes && !bytes->view.empty())
    buffers_.at(bytes->buffer).note_defined(footprint(bytes->view).end);
  if (write_in(command) != nullptr) return complete_write(command, turn);
  if (const auto* read = std::get_if<Read>(&command)) return complete_read(*read, turn);
  if (const Weight* weight = weight_of(command)) {
    const auto* load = std::get_if<Load>(&command);
    if (!transfer_) {
      transfer_.emplace(load ? WeightTransfer::Direction::load : WeightTransfer::Direction::store,
                        bench_.weights, tenant_.owner_id, *weight, area_of(bytes_of(*weight)));
    }
    if (!transfer_->advance(bench_.device, turn)) return Progress::out_of_time;
    if (load == nullptr) return Progress::done;
    note_written(bytes_of(*weight));
    mailbox_.reply(encode(Result{load->ticket, true, std::nullopt}));
  }
  if (const auto* sync = std::get_if<Sync>(&command)) {
    if (!turn.admit(0)) return Progress::out_of_time;
    complete_sync(*sync);
    turn.note_device_is_idle();
  }
  if (const auto* verify = std::get_if<Verify>(&command)) return complete_verify(*verify, turn);
  if (const auto* definition = std::get_if<DefineKernel>(&command))
    return complete_definition(*definition);
  if (const auto* take = std::get_if<TakeProfile>(&command))
    return profile_.send(take->ticket, mailbox_) ? Progress::done : Progress::blocked;
  if (const auto* asked = std::get_if<Count>(&command)) {
    Frame frame = encode(Result{asked->ticket, true, std::nullopt}, sizeof(uint64_t));
    store_unaligned(frame.payload().data, count(asked->counter));
    mailbox_.reply(std::move(frame));
  }
  return Progress::done;
}

// A chunk of a long transfer fits no quick turn, so the executor copies it to or from a GPU while
// the network thread is busy with its neighbour.
double Session::seconds_to_move(uint64_t size, bool is_bulk) const {
  if (is_bulk && bench_.info.kind != DeviceKind::cpu) return Turn::lone_seconds / 4;
  return static_cast<double>(size) * seconds_per_byte;
}

Progress Session::complete_write(const Command& command, Turn& turn) {
  const uint64_t size = write_in(command)->size;
  if (size > 0 && !turn.admit(seconds_to_move(size, size >= transfer_chunk_size)))
    return Progress::out_of_time;
  write(command);
  return Progress::done;
}

void Session::write(const Command& command) {
  const Write& upload = *write_in(command);
  if (upload.size == 0) return;
  ConstBytes data{delivery_->frame.payload().data + payload_used_, payload_size_of(command)};
  std::vector<std::byte> expanded;
  if (std::holds_alternative<WriteCompressed>(command)) {
    expanded = decompressed(data, upload.size);
    data = {expanded.data(), expanded.size()};
  }
  const TensorRef bytes = bytes_of(upload.buffer, upload.offset, upload.size);
  const Area target = area_of(bytes);
  bench_.device.write(*target.memory, target.offset, data);
  note_written(bytes);
}

void Session::note_written(const TensorRef& bytes) {
  if (bytes.view.empty()) return;
  buffers_.at(bytes.buffer).note_defined(footprint(bytes.view).end);
  runtime_.failures.repair(bytes.buffer, bytes.view);
}

Progress Session::complete_read(const Read& read, Turn& turn) {
  const Area source = area_of(bytes_of(read.buffer, read.offset, read.size));
  while (mailbox_.has_room()) {
    const size_t size = std::min<uint64_t>(read.size - bytes_sent_, transfer_chunk_size);
    if (!turn.admit(seconds_to_move(size, read.size > mebibyte))) return Progress::out_of_time;
    const bool last = bytes_sent_ + size == read.size;
    Frame frame = encode(Result{read.ticket, last, std::nullopt}, size);
    if (size > 0) {
      bench_.device.read(*source.memory, source.offset + bytes_sent_, frame.payload());
      turn.note_device_is_idle();
    }
    mailbox_.reply(std::move(frame));
    bytes_sent_ += size;
    if (last) return Progress::done;
  }
  return Progress::blocked;
}

// Its calls are small, so it starts again after each kernel that it has had to wait for.
Progress Session::complete_verify(const Verify& verify, Turn& turn) {
  KernelWait& wait = runtime_.launcher.kernel_wait;
  if (wait.is_waiting()) return Progress::blocked;
  if (!turn.admit(HUGE_VAL)) return Progress::out_of_time;
  bench_.activity.note("verify", tenant_.label);
  std::optional<Error> error;
  try {
    bench_.device.without_compiling(
        [&] { error = bench_.verifier.verify(verify.op, verify.dtype, runtime_.limits); });
  } catch (const CompilationNeeded& needed) {
    return wait.must_wait_for(needed.compilation) ? Progress::blocked : Progress::out_of_time;
  }
  wait.end();
  mailbox_.reply(encode(Result{verify.ticket, true, std::move(error)}));
  return Progress::done;
}

void Session::complete_sync(const Sync& sync) {
  // Fetching reports waits for the device already.
  if (!runtime_.failures.is_behind()) bench_.device.finish();
  Result result{sync.ticket, true, std::nullopt};
  if (const Failure failure = runtime_.failures.take_unreported()) result.error = *failure;
  mailbox_.reply(encode(result));
}

uint64_t Session::count(Counter counter) const {
  switch (counter) {
    case Counter::launches:
      return runtime_.launcher.launches;
    case Counter::compilations:
      return bench_.device.counts().compiled;
    case Counter::cached_kernels:
      return bench_.device.counts().cached;
    case Counter::cached_plans:
      return runtime_.cached_plans();
    case Counter::memory:
      return bench_.pool.held();
    case Counter::device_nanoseconds:
      return std::llround(runtime_.launcher.device_seconds * 1e9);
    case Counter::compile_nanoseconds:
      return std::llround(runtime_.launcher.compile_seconds * 1e9);
    case Counter::free_memory:
      return bench_.pool.free_memory_of_payer();
    case Counter::plans_built:
      return runtime_.plans_built();
    case Counter::host_waits:
      return host_waits_ + bench_.device.counts().waits - device_waits_before_;
    case Counter::recordings:
      return runtime_.launcher.recordings_made();
  }
  fail(ErrorKind::invalid, "unknown counter ", static_cast<int>(counter));
}

void Session::fail_command(const Command& command) {
  try {
    throw;
  } catch (const InheritedFailure& inherited) {
    fail_command(command, inherited.failure);
  } catch (const std::exception& exception) {
    const Error error = to_error(exception);
    if (error.kind() == ErrorKind::state_lost) throw;
    const Failure failure = failure_of(name_of(command), number_of(position_), error);
    log_failure(*failure);
    runtime_.failures.add_unreported(number_of(position_), failure);
    fail_command(command, failure);
  }
}

void Session::fail_command(const Command& command, const Failure& failure) {
  runtime_.stop(failure);
  // A replay that has begun has had its answer, and the runtime knows what it has yet to write.
  if (has_begun_ && replay_) return;
  if (const auto* allocation = std::get_if<Allocate>(&command))
    buffers_.add_failed(*allocation, failure);
  if (const std::optional<TensorRef> output = output_of(command)) spoil(*output, failure);
  if (const auto* replay = std::get_if<Replay>(&command)) {
    for (const TensorRef& output : programs_.outputs_of(*replay, user_kernels_))
      spoil(output, failure);
  }
  if (const auto* run = std::get_if<RunKernel>(&command)) {
    for (size_t i = 0; i < run->inputs.size(); ++i) {
      if (!run->inputs[i].scalar && user_kernels_.writes(run->setup.kernel, i))
        spoil(run->inputs[i], failure);
    }
  }
  if (const std::optional<TicketId> ticket = ticket_of(command)) {
    runtime_.failures.note_reported(failure);
    mailbox_.reply(encode(Result{*ticket, true, *failure}));
  }
}

/// The output need not be valid, and then all of its buffer is spoiled.
void Session::spoil(const TensorRef& output, const Failure& failure) {
  const Buffer* buffer = buffers_.find(output.buffer);
  if (buffer == nullptr || !buffer->block) return;
  View spoiled = output.view;
  try {
    check_view(spoiled, buffer->size);
  } catch (const Error&) {
    spoiled = bytes_of(0, 0, buffer->size).view;
  }
  runtime_.failures.mark(output.buffer, spoiled, failure);
}

}  // namespace gpud::core::server
