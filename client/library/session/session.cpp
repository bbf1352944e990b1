#include "client/library/session/session.hpp"

#include "base/os/offload_log.hpp"
#include "protocol/wire/codec.hpp"
#include "protocol/wire/compression.hpp"

namespace gpud::core::client {
namespace {

using CallLock = std::lock_guard<CallMutex>;
using Brief = std::lock_guard<std::mutex>;

/// Half of the limit, which leaves room for the command that crosses it.
constexpr size_t full_message_size = max_message_size / 2;

/// Copies what the connection still needs of the caller's memory, however a call ends.
struct Loan {
  ~Loan() {
    if (is_made) connection.copy_lent();
  }

  Connection& connection;
  bool is_made = false;
};

DeviceInfo device_of(const Welcome& welcome) {
  if (!welcome.device) fail(ErrorKind::protocol, "the daemon's welcome names no device");
  return *welcome.device;
}

}  // namespace

Session::Session(std::shared_ptr<const Server> server, const std::string& device,
                 bool asks_for_kernels)
    : server_(std::move(server)),
      connection_(server_->connect(
          device, [this](Reply& reply, ConstBytes payload) { receive(reply, payload); },
          asks_for_kernels)),
      device_(device_of(connection_.welcome())),
      journal_(device_.id, connection_.route().name) {
  server_ = std::make_shared<Server>(*server_, connection_.route());
  add_to_offload_log("connected");
  if (!journal_.is_on()) return;
  journal_.note_wait("connecting", opened_, {0, connection_.traffic()});
  add(SetProfiling{journal_.detail()});
}

template <class Action>
void Session::wait_in(const char* kind, const Action& action) {
  if (!journal_.is_on()) return action();
  const Clock::time_point begin = journal_.begin_wait();
  try {
    action();
  } catch (const std::exception&) {
    journal_.note_wait("never answered", begin, {round_trips_, connection_.traffic()});
    throw;
  }
  journal_.note_wait(kind, begin, {round_trips_, connection_.traffic()});
}

std::shared_ptr<const Server> Session::server() {
  const CallLock lock(call_mutex_);
  connection_.require_open();
  return server_;
}

LinkCounts Session::link_counts() {
  const CallLock lock(call_mutex_);
  return {round_trips_, connection_.traffic()};
}

BufferId Session::allocate(uint64_t size) {
  require_allocation(device_, size);
  const CallLock lock(call_mutex_);
  limits_.require_room_for_buffer(buffer_count_);
  add(Allocate{++last_buffer_, size});
  allocated_ += static_cast<size_t>(std::min<uint64_t>(size, mebibyte));
  ++buffer_count_;
  return last_buffer_;
}

void Session::release(BufferId buffer) noexcept {
  defer(Release{buffer});
  --buffer_count_;
}

void Session::write(BufferId buffer, uint64_t offset, ConstBytes bytes, bool compresses) {
  const CallLock lock(call_mutex_);
  const auto chunk_size =
      static_cast<size_t>(std::min<uint64_t>(transfer_chunk_size, limits_.max_frame / 4));
  Loan loan{connection_};
  for (size_t done = 0; done < bytes.size; done += chunk_size) {
    const ConstBytes chunk{bytes.data + done, std::min(bytes.size - done, chunk_size)};
    const Write write{buffer, offset + done, chunk.size};
    const std::vector<std::byte> block = compresses ? compressed(chunk) : std::vector<std::byte>();
    if (!block.empty()) {
      add(WriteCompressed{write, block.size()});
      payload_.insert(payload_.end(), block.begin(), block.end());
      if (payload_.size() >= chunk_size) send_batch();
      continue;
    }
    add(write);
    if (payload_.size() + chunk.size >= chunk_size) {
      loan.is_made = true;
      send_batch(chunk);
    } else {
      payload_.insert(payload_.end(), chunk.data, chunk.data + chunk.size);
    }
  }
}

ProgramId Session::define(const std::vector<Statement>& statements) {
  const CallLock lock(call_mutex_);
  require_room_for_statements(statement_count_ + statements.size());
  add(Define{++last_program_, {}});
  statement_count_ += statements.size();
  const auto statements_at_once =
      static_cast<ptrdiff_t>(max_statements_per_command *
                             std::min<uint64_t>(limits_.max_frame, max_body_size) / max_body_size);
  try {
    for (auto next = statements.begin(); next != statements.end();) {
      const auto first = next;
      next += std::min<ptrdiff_t>(statements.end() - next, statements_at_once);
      add(Define{last_program_, {first, next}});
    }
  } catch (const std::exception&) {
    forget_program(last_program_, statements.size());
    throw;
  }
  return last_program_;
}

void Session::forget_program(ProgramId program, size_t statement_count) noexcept {
  defer(Forget{program});
  statement_count_ -= statement_count;
}

void Session::submit(const Command& command) {
  const CallLock lock(call_mutex_);
  add(command);
}

void Session::submit(const Apply& apply) {
  const CallLock lock(call_mutex_);
  make_room();
  batch_.add(apply);
}

void Session::flush() {
  const CallLock lock(call_mutex_);
  make_room();
  if (batch_.count() > 0) send_batch();
  connection_.flush();
}

// Another thread may hold the lock while it waits for the daemon. The request ends that wait.
void Session::cancel() {
  if (!call_mutex_.is_mine()) connection_.request_cancel();
  const CallLock lock(call_mutex_);
  connection_.require_open();
  if (batch_.count() > 0) queue_batch();
  connection_.cancel();
  connection_.flush();
}

void Session::close() {
  std::unique_lock<CallMutex> lock(call_mutex_, std::defer_lock);
  if (!call_mutex_.is_mine()) lock.lock();
  connection_.close();
  server_.reset();
}

TicketId Session::begin_read(BufferId buffer, uint64_t offset, MutableBytes into) {
  const CallLock lock(call_mutex_);
  return begin(Read{++last_ticket_, buffer, offset, into.size}, {"reading", into});
}

TicketId Session::begin_sync() {
  const CallLock lock(call_mutex_);
  return begin(Sync{++last_ticket_}, {"syncing"});
}

TicketId Session::begin_count(Counter counter, uint64_t& into) {
  const CallLock lock(call_mutex_);
  return begin(Count{++last_ticket_, counter},
               {"counting", {reinterpret_cast<std::byte*>(&into), sizeof into}});
}

void Session::begin_profile() {
  const CallLock lock(call_mutex_);
  if (is_profiling_) fail(ErrorKind::invalid, "the session is already being profiled");
  add(SetProfiling{ProfileDetail::launches});
  is_profiling_ = true;
  journal_.keep({round_trips_, connection_.traffic()});
}

std::string Session::end_profile(Profile* into) {
  const CallLock lock(call_mutex_);
  if (!is_profiling_) fail(ErrorKind::invalid, "the session is not being profiled");
  add(SetProfiling{ProfileDetail::none});
  is_profiling_ = false;
  const TicketId ticket = last_ticket_ + 1;
  try {
    if (into) await(begin(TakeProfile{++last_ticket_}, {"profiling", {}, into}));
  } catch (const std::exception&) {
    forget_ticket(ticket);
    journal_.take_kept();
    throw;
  }
  forget_ticket(ticket);
  if (journal_.detail() != ProfileDetail::none) add(SetProfiling{journal_.detail()});
  return journal_.take_kept();
}

TicketId Session::begin_verify(Op op, DType dtype) {
  const CallLock lock(call_mutex_);
  return begin(Verify{++last_ticket_, op, dtype}, {"verifying"});
}

TicketId Session::begin_reserve(Replay replay, bool runs) {
  const CallLock lock(call_mutex_);
  return begin(Reserve{++last_ticket_, std::move(replay), runs}, {"reserving memory"});
}

TicketId Session::begin_define_kernel(const SourceFile& file, const std::string& entry,
                                      DefinedKernel& into) {
  const std::string payload = file.name + entry + file.source;
  if (payload.size() > limits_.max_frame / 2) {
    fail(ErrorKind::invalid, file.name, " is longer than the ", limits_.max_frame / 2,
         " bytes that this daemon takes (gpud --max-frame)");
  }
  const CallLock lock(call_mutex_);
  if (!payload_.empty()) send_batch();
  const TicketId ticket = ++last_ticket_;
  return begin(DefineKernel{ticket, ticket, payload.size(), file.name.size(), entry.size()},
               {"compiling", {}, nullptr, &into}, payload);
}

TicketId Session::begin_load(const Weight& weight) {
  const CallLock lock(call_mutex_);
  add(Load{++last_ticket_, weight});
  expect({"finding cached weights"});
  return last_ticket_;
}

bool Session::poll(TicketId ticket) {
  const CallLock lock(call_mutex_);
  const Expected& answer = expected(ticket);
  count_round_trip(ticket);
  if (!answer.done) connection_.poll();
  answer.throw_if_failed();
  return answer.done;
}

void Session::wait(TicketId ticket) {
  const CallLock lock(call_mutex_);
  await(ticket);
}

void Session::await(TicketId ticket) {
  const Expected& answer = expected(ticket);
  count_round_trip(ticket);
  const auto is_done = [&] { return answer.done && last_answered_ >= answer.follow_up; };
  wait_in(answer.kind, [&] {
    if (!is_done()) connection_.wait_until(is_done);
  });
  answer.throw_if_failed();
}

void Session::forget_ticket(TicketId ticket) noexcept {
  const Brief brief(brief_mutex_);
  expected_.erase(ticket);
}

std::shared_ptr<Tracer> Session::recording() {
  if (!may_be_recording_.load(std::memory_order_relaxed)) return nullptr;
  const Brief brief(brief_mutex_);
  return recording_.lock();
}

void Session::begin_recording(const std::shared_ptr<Tracer>& recording) {
  const Brief brief(brief_mutex_);
  if (!recording_.expired()) fail(ErrorKind::invalid, "a program is already being recorded");
  recording_ = recording;
  may_be_recording_ = true;
}

std::shared_ptr<Tracer> Session::end_recording() {
  const Brief brief(brief_mutex_);
  std::shared_ptr<Tracer> ended = std::exchange(recording_, {}).lock();
  may_be_recording_ = false;
  if (!ended) fail(ErrorKind::invalid, "no program is being recorded");
  return ended;
}

void Session::defer(Deferred command) noexcept {
  const Brief brief(brief_mutex_);
  try {
    deferred_.push_back(command);
    has_deferred_.store(true, std::memory_order_relaxed);
  } catch (const std::bad_alloc&) {
    return;  // the daemon frees it with the session
  }
}

void Session::make_room() {
  connection_.require_open();
  for (;;) {
    const bool goes_early = batch_.count() >= early_batch_ && allocated_ < mebibyte;
    const bool is_full =
        batch_.count() >= std::min<uint64_t>(max_batch_commands, limits_.max_ops / 2) ||
        batch_.bytes().size >= std::min<uint64_t>(full_message_size, limits_.max_frame / 4);
    if (goes_early || is_full) {
      early_batch_ = std::min(2 * early_batch_, max_batch_commands);
      send_batch();
    }
    if (!has_deferred_.load(std::memory_order_relaxed)) return;
    const Brief brief(brief_mutex_);
    std::visit([this](auto command) { batch_.add(command); }, deferred_.front());
    deferred_.pop_front();
    has_deferred_.store(!deferred_.empty(), std::memory_order_relaxed);
  }
}

void Session::add(const Command& command) {
  make_room();
  if (limits_.max_frame < max_message_size) make_room_in_small_frame(command);
  batch_.add(command);
}

// A replay with many arguments may need all of such a frame, or more.
void Session::make_room_in_small_frame(const Command& command) {
  constexpr size_t envelope = 256;
  CommandWriter alone;
  alone.add(command);
  const size_t size = alone.bytes().size + envelope;
  if (size > limits_.max_frame) {
    fail(ErrorKind::out_of_memory, "this call takes ", size, " bytes, and a frame holds at most ",
         limits_.max_frame, " (gpud --max-frame)");
  }
  if (size > limits_.max_frame / 4 && batch_.count() > 0) send_batch();
}

void Session::queue_batch(ConstBytes lent_payload) {
  const size_t ops = batch_.count();
  Frame frame = encode_batch(batch_, payload_.size() + lent_payload.size);
  batch_.clear();
  std::copy(payload_.begin(), payload_.end(), frame.payload().data);
  payload_.clear();
  allocated_ = 0;
  connection_.queue(std::move(frame), ops, lent_payload);
}

void Session::send_batch(ConstBytes lent_payload) {
  queue_batch(lent_payload);
  wait_in("sending", [&] { connection_.flush(); });
}

TicketId Session::begin(const Command& command, Expected answer, std::string_view payload) {
  const TicketId ticket = last_ticket_;
  add(command);
  const auto* bytes = reinterpret_cast<const std::byte*>(payload.data());
  payload_.insert(payload_.end(), bytes, bytes + payload.size());
  early_batch_ = first_early_batch;
  // A reservation is answered before its replay, which a follow-up would wait for.
  const bool follows_up = journal_.detail() != ProfileDetail::none && !is_profiling_ &&
                          !answer.profile && !std::holds_alternative<Reserve>(command);
  if (follows_up) answer.follow_up = ticket + 1;
  expect(std::move(answer));
  try {
    if (follows_up) add(TakeProfile{++last_ticket_});
    send_batch();
  } catch (const std::exception&) {
    forget_ticket(ticket);
    throw;
  }
  return ticket;
}

void Session::expect(Expected answer) {
  const Brief brief(brief_mutex_);
  expected_[last_ticket_] = std::move(answer);
}

// Answers that were all asked for before the first was awaited share a round trip. Whether one had
// already arrived makes no difference, so the count does not depend on timing.
void Session::count_round_trip(TicketId awaited) {
  if (awaited <= last_in_round_trip_) return;
  last_in_round_trip_ = last_ticket_;
  ++round_trips_;
}

const Session::Expected& Session::expected(TicketId ticket) {
  const Brief brief(brief_mutex_);
  return expected_.at(ticket);
}

void Session::receive(Reply& reply, ConstBytes payload) {
  auto* result = std::get_if<Result>(&reply);
  auto* part = std::get_if<ProfilePart>(&reply);
  auto* kernel = std::get_if<DefinedKernel>(&reply);
  TicketId ticket = UINT64_MAX;
  if (kernel) ticket = kernel->ticket;
  if (result) ticket = result->ticket;
  if (part) ticket = part->ticket;
  if (ticket > last_ticket_) {
    fail(ErrorKind::protocol, "the daemon sent an answer that nothing asked for");
  }
  if (part ? part->last : kernel || result->last || result->error) last_answered_ = ticket;
  if (part && journal_.is_on()) {
    check_part(*part);
    journal_.note(*part);
  }
  const Brief brief(brief_mutex_);
  const auto found = expected_.find(ticket);
  if (found == expected_.end()) return;  // abandoned
  Expected& answer = found->second;
  if (part) {
    if (answer.done || !answer.profile)
      fail(ErrorKind::protocol, "the daemon sent a profile that nothing asked for");
    answer.profile->add(*part);
    answer.done = part->last;
    return;
  }
  const bool is_complete = kernel || (result->last && !result->error);
  if (is_complete && (kernel != nullptr) != (answer.kernel != nullptr))
    fail(ErrorKind::protocol, "the daemon did not answer what it was asked");
  if (kernel) {
    if (!std::exchange(answer.done, true)) *answer.kernel = std::move(*kernel);
    return;
  }
  if (answer.done || payload.size > answer.room.size ||
      (is_complete && payload.size != answer.room.size)) {
    fail(ErrorKind::protocol, "the daemon's answer to a read has the wrong size");
  }
  answer.room = {std::copy_n(payload.data, payload.size, answer.room.data),
                 answer.room.size - payload.size};
  answer.done = result->last || result->error;
  answer.error = std::move(result->error);
}

}  // namespace gpud::core::client
