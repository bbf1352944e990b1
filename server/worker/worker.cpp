#include "server/worker/worker.hpp"

#include <malloc.h>

#include <csignal>

#include "server/device/card_use.hpp"
#include "server/device/open_device.hpp"
#include "server/device/rehearsal.hpp"
#include "server/io/descriptor_limit.hpp"
#include "server/state/tuning_record.hpp"
#include "server/tuning/speed.hpp"
#include "server/worker/clients.hpp"
#include "server/worker/owner_watch.hpp"

namespace gpud::core::server {
namespace {

using namespace std::chrono_literals;

/// While draining. A client between two steps of a job is quiet for less.
constexpr Seconds idle_enough_to_dismiss = 1s;

void tell_supervisor(Notice::Topic topic, const std::string& reason = {}) {
  send_notice(inherited_channel, {topic, reason});
}

class Worker {
 public:
  Worker(EventLoop& loop, const Settings& settings, const Assignment& assignment,
         const Workbench& bench, const OpenDevice& open, double speed)
      : loop_(loop),
        settings_(settings),
        bench_(bench),
        limits_(open.limits),
        card_use_(assignment.card_use_file, open.hardware()),
        info_(bench.info),
        speed_(speed),
        may_tune_(settings.tuning_time.count() > 0 && !bench.runs_user_kernels),
        is_tunable_(info_.kind != DeviceKind::software || settings.tunes_software),
        tuning_(settings.state_dir, bench.info),
        timer_(loop),
        drain_timer_(loop),
        reception_(loop, settings),
        supervisor_(
            loop, inherited_channel,
            [this](const Notice& notice, Descriptor socket) { obey(notice, std::move(socket)); },
            [this] { shut_down(); }),
        clients_(loop, settings, bench, scheduler_,
                 [this] {
                   if (leaving_) loop_.stop();
                 }),
        scheduler_(loop, bench,
                   // It takes longer, so it is done only if there is someone else to serve.
                   [this, &assignment](const std::string& request) {
                     return is_shared_ && rehearse_elsewhere(settings_, assignment, request);
                   },
                   {[this](Session& session) { send_replies(session); },
                    [this](const Error& cause) { give_up(cause); },
                    [this] { return clients_.count() == 1; },
                    [this] {
                      if (bench_.info.kind < DeviceKind::cpu) card_use_.note();
                    }}) {
    for (const int signal : {SIGTERM, SIGINT}) loop.on_signal(signal, [this] { shut_down(); });
    if (bench.runs_user_kernels) owner_.emplace(settings, reception_.keys(), assignment.owner_id);
    info_.is_tuning = may_tune_ && lacks_tuning();
    if (info_.is_tuning) {
      const std::vector<Workload> unscouted = tuning_.unscouted(bench.device);
      bench.kernels.expect({unscouted.begin(), unscouted.end()});
    }
    use_tuning();
    tick();
  }

  bool lost_device() const { return lost_device_; }

 private:
  void obey(const Notice& notice, Descriptor socket) {
    if (leaving_) return;  // the supervisor keeps an unadopted client for the next worker
    if (notice.topic == Notice::Topic::trim) scheduler_.trim_pool();
    if (notice.topic == Notice::Topic::tuned) {
      tuning_.read(notice.reason);
      use_tuning();
    }
    if (notice.topic == Notice::Topic::checked) {
      bench_.verifier.hear(notice.checks);
      if (described_revision_ != bench_.verifier.revision()) describe_device();
    }
    if (notice.topic == Notice::Topic::tuning_ended) info_.is_tuning = false;
    if (notice.topic == Notice::Topic::tuning_ended ||
        notice.topic == Notice::Topic::scouting_ended) {
      bench_.kernels.expect({});
      use_tuning();
    }
    if (notice.topic == Notice::Topic::watch) {
      bench_.activity = Activity(std::move(socket));
      clients_.explain_lost_sessions(notice.reason);
    } else if (notice.topic == Notice::Topic::adopt) {
      adopt({std::move(socket), notice.preface});
    }
  }

  /// Sessions that are open keep the kernels that they have, and so their bits.
  void use_tuning() {
    bench_.kernels.learn(tuning_, bench_.device);
    Tuning choices;
    bench_.kernels.add_to(choices);
    info_.kernels = describe(choices);
    describe_device();
    clients_.wake_those_awaiting_scout();
  }

  bool lacks_tuning() { return is_tunable_ && !tuning_.unfinished(bench_.device).empty(); }

  void describe_device() {
    described_revision_ = bench_.verifier.revision();
    Tuning kernels = limits_.tuning;
    bench_.kernels.add_to(kernels);
    bench_.verifier.amend(info_, kernels);
    std::vector<Advice> advice = bench_.verifier.advice();
    if (info_.is_tuning) {
      advice.push_back({info_.id, "it is being tuned, so later sessions may be faster", ""});
    } else if (lacks_tuning()) {
      advice.push_back({info_.id, "it is not fully tuned, so matmul and attention may be slow",
                        "gpud --tuning-time 600"});
    }
    send_notice(inherited_channel, {.topic = Notice::Topic::described,
                                    .devices = {{{}, info_}},
                                    .advice = advice,
                                    .checks = {bench_.verifier.checks_done()},
                                    .speed = speed_});
  }

  void adopt(Caller caller) {
    // The supervisor does the refusing, since with no descriptor left the socket does not arrive.
    if (!caller.socket || is_short_of_descriptors()) {
      tell_supervisor(Notice::Topic::refused);
      return;
    }
    tell_supervisor(Notice::Topic::adopted);
    if (owner_) owner_->note_use();
    reception_.admit(std::move(caller), [this](Guest& guest) {
      if (owner_) owner_->require_own(guest.owner);
      if (leaving_) fail(ErrorKind::unavailable, "the worker of ", info_.id, " is stopping");
      if (guest.hello.session.empty() && crowding() >= guest.hello.crowding_below) {
        Link::refuse(loop_, std::move(guest.stream), Declined{info_.kind, crowding()});
      } else {
        clients_.welcome(guest, info_, limits_);
      }
    });
  }

  /// As in gpud.capnp. Load and memory are a second old, so they only add to the count of sessions:
  /// a burst of clients would all see the same figures.
  uint64_t crowding() const {
    uint64_t crowding = clients_.count() + (load_ >= 0.5 ? 2 : 0);
    for (uint64_t share = 2; share <= 64 && free_memory_ < info_.memory / share; share *= 2)
      crowding += 2;
    return crowding;
  }

  void send_replies(Session& session) {
    is_shared_ = clients_.count() > 1;
    if (described_revision_ != bench_.verifier.revision()) describe_device();
    clients_.send_replies(session);
  }

  void tick() {
    free_memory_ = scheduler_.free_memory();
    reception_.keys().refresh();
    reception_.keys().take_complaints();  // the supervisor logs them
    clients_.tick(reception_.keys());
    report_usage();  // first, so that a device has figures as soon as it is ready
    const bool is_alive = scheduler_.check_progress();
    if (is_alive) tell_supervisor(Notice::Topic::alive);
    if (owner_ && !lost_device_) mind_owner(*owner_, is_alive);
    timer_.start(heartbeat_interval, [this] { tick(); });
  }

  void mind_owner(OwnerWatch& owner, bool is_alive) {
    if (is_alive) owner.note_progress();
    if (!clients_.is_empty()) owner.note_use();
    if (owner.has_lost_right())
      clients_.dismiss({ErrorKind::denied, "the key may no longer send kernels"}, 0s);
    if (const std::optional<Error> overrun = owner.overrun(!clients_.is_empty())) {
      give_up(*overrun);
    } else if (owner.is_unused()) {
      shut_down();
    }
  }

  void report_usage() {
    Notice notice{Notice::Topic::usage};
    clients_.report(notice);
    notice.usage.load = load_ = scheduler_.take_load();
    notice.usage.uploaded = notice.totals.uploaded_bytes - reported_.uploaded_bytes;
    notice.usage.downloaded = notice.totals.downloaded_bytes - reported_.downloaded_bytes;
    reported_ = notice.totals;
    notice.usage.memory_free = free_memory_;
    notice.totals.failed_handshakes = reception_.failures();
    notice.totals.weight_hits = bench_.weights.hits();
    notice.totals.weight_misses = bench_.weights.misses();
    send_notice(inherited_channel, notice);
  }

  void shut_down() {
    if (std::exchange(leaving_, true)) return;
    clients_.tell_of_draining();
    drain(std::chrono::steady_clock::now());
  }

  void drain(std::chrono::steady_clock::time_point start) {
    const bool is_over = std::chrono::steady_clock::now() - start >= settings_.drain_time;
    dismiss("the daemon is shutting down", is_over ? 0s : idle_enough_to_dismiss);
    if (!is_over) drain_timer_.start(50ms, [this, start] { drain(start); });
  }

  void give_up(const Error& cause) {
    leaving_ = lost_device_ = true;
    tell_supervisor(Notice::Topic::failed, cause.what());
    dismiss(text(bench_.info.id, " was lost: ", cause.what()), 0s);
  }

  void dismiss(const std::string& reason, Seconds least_idle_time) {
    clients_.dismiss({ErrorKind::state_lost, reason}, least_idle_time);
    if (clients_.is_empty()) loop_.stop();
  }

  EventLoop& loop_;
  const Settings& settings_;
  const Workbench& bench_;
  const Limits& limits_;
  CardUse card_use_;
  DeviceInfo info_;
  double speed_;
  bool may_tune_;
  bool is_tunable_;
  uint64_t described_revision_ = 0;
  double load_ = 0;
  uint64_t free_memory_ = 0;
  Totals reported_;
  TuningRecord tuning_;
  Timer timer_;
  Timer drain_timer_;
  Reception reception_;
  std::optional<OwnerWatch> owner_;
  ChannelReader supervisor_;
  bool leaving_ = false;
  bool lost_device_ = false;
  std::atomic<bool> is_shared_ = false;
  Clients clients_;
  Scheduler scheduler_;  // last, so that its threads end first
};

}  // namespace

void run_worker(const Settings& settings, const Assignment& assignment) {
  // Otherwise each frame's pages go back to the system, and faulting them in halves a download.
  mallopt(M_MMAP_THRESHOLD, window_size);
  mallopt(M_TRIM_THRESHOLD, 4 * window_size);

  OpenDevice open(settings, assignment);
  Verifier verifier(settings, assignment, open);
  const bool is_one_owners = !assignment.owner_id.empty();
  const bool is_timed = open.info.kind != DeviceKind::software && !settings.skips_self_test &&
                        !settings.skips_first_start && !is_one_owners;
  const double speed = is_timed ? speed_of(settings, assignment, open) : 0;
  WeightStore weights(settings.state_dir, settings.weight_cache_mib * mebibyte);
  Activity activity;
  KernelChoices kernels(settings.hang_timeout / 4);
  const Workbench bench{*open.device, open.info, open.pool, verifier,
                        weights,      activity,  kernels,   is_one_owners};
  {
    EventLoop loop;
    const Worker worker(loop, settings, assignment, bench, open, speed);
    loop.run();
    if (worker.lost_device()) std::_Exit(EXIT_FAILURE);  // its driver might hang in tidying up
  }
  open.device->finish();
}

}  // namespace gpud::core::server
