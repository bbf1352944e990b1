#pragma once

#include <deque>
#include <map>

#include "client/library/connection/server.hpp"
#include "client/library/session/call_mutex.hpp"
#include "client/library/session/journal.hpp"
#include "client/library/session/profile.hpp"
#include "protocol/wire/command_writer.hpp"

namespace gpud::core::client {

class Tracer;

/// Collects commands into batches for one device, and matches results to tickets. Any thread may
/// call any method. The noexcept ones never wait for the network, or for a call that does.
class Session {
 public:
  Session(std::shared_ptr<const Server> server, const std::string& device,
          bool asks_for_kernels = false);

  const DeviceInfo& device() const { return device_; }

  const Route& route() const { return connection_.route(); }
  const ForkGuard& fork_guard() const { return connection_.fork_guard(); }
  bool caches_weights() const { return connection_.welcome().caches_weights; }
  bool is_draining() const { return connection_.is_draining(); }

  /// Of this session's daemon alone. Throws once the session is closed.
  std::shared_ptr<const Server> server();

  LinkCounts link_counts();

  BufferId allocate(uint64_t size);
  void release(BufferId buffer) noexcept;
  void write(BufferId buffer, uint64_t offset, ConstBytes bytes, bool compresses = false);

  ProgramId define(const std::vector<Statement>& statements);
  void forget_program(ProgramId program, size_t statement_count) noexcept;

  /// For a command that has no payload, answer or id of its own.
  void submit(const Command& command);
  void submit(const Apply& apply);

  /// For destructors, which cannot wait or fail. The command goes with whatever is sent next.
  using Deferred = std::variant<Release, Forget, ForgetKernel, SetTiming>;
  void defer(Deferred command) noexcept;

  void flush();
  void cancel();
  void close();

  /// These send the batch. Each ticket ends with forget_ticket().
  TicketId begin_read(BufferId buffer, uint64_t offset, MutableBytes into);
  TicketId begin_sync();
  TicketId begin_count(Counter counter, uint64_t& into);
  TicketId begin_verify(Op op, DType dtype);
  TicketId begin_reserve(Replay replay, bool runs);

  /// The ticket is the kernel's id too.
  TicketId begin_define_kernel(const SourceFile& file, const std::string& entry,
                               DefinedKernel& into);

  /// A session has one profile at a time. Its end gives the journal of that time, and with `into`
  /// waits for the launches.
  void begin_profile();
  std::string end_profile(Profile* into);

  /// This one leaves the batch to a flush.
  TicketId begin_load(const Weight& weight);

  /// These throw the ticket's error.
  bool poll(TicketId ticket);
  void wait(TicketId ticket);

  void forget_ticket(TicketId ticket) noexcept;

  /// The recording in progress, or null. The session does not own it, since it holds tensors.
  std::shared_ptr<Tracer> recording();
  void begin_recording(const std::shared_ptr<Tracer>& recording);
  std::shared_ptr<Tracer> end_recording();

 private:
  /// After a read, a batch of small tensors goes at so many commands, and then at twice as many, so
  /// that the daemon works while more are made. Large tensors would lose more by not being fused.
  /// Only the calls since that read decide where a batch ends, never the time or an id, so repeated
  /// work gives batches that the daemon already has plans for.
  static constexpr size_t first_early_batch = 256;

  struct Expected {
    const char* kind;            // for the journal
    MutableBytes room;           // what is left to fill
    Profile* profile = nullptr;  // or what to add its parts to
    DefinedKernel* kernel = nullptr;
    TicketId follow_up = 0;  // for the journal, which a wait includes
    bool done = false;
    std::optional<Error> error;

    void throw_if_failed() const {
      if (error) throw Error(*error);
    }
  };

  /// Adds what was deferred, and leaves room for one more command.
  void make_room();
  void make_room_in_small_frame(const Command& command);

  /// If this throws, the command was not added.
  void add(const Command& command);
  void queue_batch(ConstBytes lent_payload = {});
  void send_batch(ConstBytes lent_payload = {});
  TicketId begin(const Command& command, Expected answer, std::string_view payload = {});
  void expect(Expected answer);
  void await(TicketId ticket);

  /// Gives the journal the time that `action` takes.
  template <class Action>
  void wait_in(const char* kind, const Action& action);
  void count_round_trip(TicketId awaited);
  const Expected& expected(TicketId ticket);
  void receive(Reply& reply, ConstBytes payload);

  std::mutex brief_mutex_;  // for this group, and never held during a wait
  std::map<TicketId, Expected> expected_;
  std::deque<Deferred> deferred_;
  std::weak_ptr<Tracer> recording_;

  // These spare each op that lock. They change only under it.
  std::atomic<bool> has_deferred_{false};
  std::atomic<bool> may_be_recording_{false};

  std::atomic<size_t> buffer_count_{0};
  std::atomic<size_t> statement_count_{0};

  CallMutex call_mutex_;                  // for all that follows
  std::shared_ptr<const Server> server_;  // a private daemon lives as long as its sessions
  BufferId last_buffer_ = 0;
  ProgramId last_program_ = 0;
  TicketId last_ticket_ = 0;
  TicketId last_in_round_trip_ = 0;  // the last ticket that the latest round trip answers
  TicketId last_answered_ = 0;
  uint64_t round_trips_ = 0;
  bool is_profiling_ = false;

  CommandWriter batch_;
  size_t early_batch_ = first_early_batch;
  size_t allocated_ = 0;  // bytes, by this batch; exact only below a mebibyte
  std::vector<std::byte> payload_;

  Clock::time_point opened_ = Clock::now();
  Connection connection_;
  DeviceInfo device_;
  Journal journal_;
  const SessionLimits& limits_ = connection_.welcome().limits;
};

}  // namespace gpud::core::client
