#include "server/worker/worker.hpp"

#include <malloc.h>

#include <csignal>

#include "protocol/frame_ledger.hpp"
#include "server/io/channel.hpp"
#include "server/io/connection.hpp"
#include "server/tuning/record.hpp"
#include "server/worker/open_device.hpp"
#include "server/worker/scheduler.hpp"

namespace gpud::core::server {
namespace {

void tell_supervisor(Notice::Topic topic, const std::string& reason = {}) {
  send_notice(inherited_channel, {topic, reason});
}

class Worker {
 public:
  Worker(EventLoop& loop, const Settings& settings, const Workbench& bench, Limits limits)
      : loop_(loop),
        bench_(bench),
        limits_(std::move(limits)),
        info_(bench.info),
        may_tune_(settings.tuning_time.count() > 0),
        is_tunable_(info_.kind != DeviceKind::software || settings.tunes_software),
        tuning_(settings.state_dir, bench.info),
        timer_(loop),
        supervisor_(
            loop, inherited_channel,
            [this](const Notice& notice, Descriptor socket) { obey(notice, std::move(socket)); },
            [this] { shut_down(); }),
        scheduler_(loop, bench,
                   {[this](Session& session) { send_replies(session); },
                    [this](const Error& cause) { give_up(cause); }}) {
    for (const int signal : {SIGTERM, SIGINT}) loop.on_signal(signal, [this] { shut_down(); });
    info_.is_tuning = may_tune_ && lacks_tuning();
    use_tuning();
    tick();
  }

  bool lost_device() const { return lost_device_; }

 private:
  struct Client {
    std::shared_ptr<Session> session;
    std::unique_ptr<Connection> connection;
  };

  void obey(const Notice& notice, Descriptor socket) {
    if (leaving_) return;  // the supervisor keeps an unadopted client for the next worker
    if (notice.topic == Notice::Topic::trim) scheduler_.trim_pool();
    if (notice.topic == Notice::Topic::tuned) {
      tuning_.read(notice.reason);
      use_tuning();
    }
    if (notice.topic == Notice::Topic::tuning_ended) {
      info_.is_tuning = false;
      use_tuning();
    }
    if (notice.topic != Notice::Topic::adopt) return;
    tell_supervisor(Notice::Topic::adopted);
    if (socket) adopt(std::move(socket));
  }

  /// For sessions from now on. Those that are open keep their kernels, and so their bits.
  void use_tuning() {
    const Tuning choices = tuning_.choices(bench_.device);
    for (const auto& [workload, kernel] : choices) limits_.tuning[workload] = kernel;
    info_.kernels = describe(choices);
    describe_device();
  }

  bool lacks_tuning() { return is_tunable_ && !tuning_.unfinished(bench_.device).empty(); }

  void describe_device() {
    described_revision_ = bench_.verifier.revision();
    bench_.verifier.amend(info_, limits_.tuning);
    std::vector<Advice> advice = bench_.verifier.advice();
    if (info_.is_tuning) {
      advice.push_back({info_.id, "it is being tuned, so later sessions may be faster", ""});
    } else if (lacks_tuning()) {
      advice.push_back({info_.id, "it is not fully tuned, so matmul and attention may be slow",
                        "gpud --tuning-time 600"});
    }
    send_notice(inherited_channel,
                {.topic = Notice::Topic::described, .devices = {{{}, info_}}, .advice = advice});
  }

  void adopt(Descriptor socket) {
    const auto session = std::make_shared<Session>(bench_, limits_);
    const auto on_request = [this, session](Request request, Frame frame) {
      auto* batch = std::get_if<Batch>(&request);
      if (!batch) fail(ErrorKind::protocol, "a device connection takes only batches");
      session->mailbox().deliver({std::move(*batch), std::move(frame)});
      scheduler_.wake(session);
    };
    const auto on_written = [this, session](size_t count) {
      if (session->mailbox().note_written(count)) scheduler_.wake(session);
    };
    const auto on_closed = [this, session] { remove(session); };
    clients_[session.get()] = {session, std::make_unique<Connection>(
                                            loop_, std::move(socket), info_,
                                            Connection::Events{on_request, on_written, on_closed})};
    log(LogLevel::debug, "a session opened; there are ", clients_.size());
  }

  void remove(const std::shared_ptr<Session>& session) {
    session->mailbox().close();
    clients_.erase(session.get());
    scheduler_.wake(session);
    log(LogLevel::debug, "a session closed; there are ", clients_.size());
    if (leaving_ && clients_.empty()) loop_.stop();
  }

  void send_replies(Session& session) {
    if (described_revision_ != bench_.verifier.revision()) describe_device();
    const auto client = clients_.find(&session);
    if (client == clients_.end()) return;
    Link& link = client->second.connection->link();
    Mailbox::Collected collected = session.mailbox().collect();
    for (size_t i = 0; i < collected.finished_batches; ++i) link.consume();
    for (Frame& reply : collected.replies) link.send(std::move(reply));
  }

  void tick() {
    if (scheduler_.check_progress()) tell_supervisor(Notice::Topic::alive);
    for (const auto& [key, client] : clients_) client.connection->link().heartbeat();
    timer_.start(heartbeat_interval, [this] { tick(); });
  }

  void shut_down() { leave("the daemon is shutting down"); }

  void give_up(const Error& cause) {
    lost_device_ = true;
    tell_supervisor(Notice::Topic::failed, cause.what());
    leave(text(bench_.info.id, " was lost: ", cause.what()));
  }

  void leave(const std::string& reason) {
    leaving_ = true;
    for (const auto& [key, client] : clients_) {
      client.connection->link().say_goodbye({ErrorKind::state_lost, reason});
    }
    if (clients_.empty()) loop_.stop();
  }

  EventLoop& loop_;
  const Workbench& bench_;
  Limits limits_;
  DeviceInfo info_;
  bool may_tune_;
  bool is_tunable_;
  uint64_t described_revision_ = 0;
  TuningRecord tuning_;
  Timer timer_;
  ChannelReader supervisor_;
  std::map<const Session*, Client> clients_;
  bool leaving_ = false;
  bool lost_device_ = false;
  Scheduler scheduler_;
};

}  // namespace

void run_worker(const Settings& settings, const Assignment& assignment) {
  // Otherwise each frame's pages go back to the system, and faulting them in halves a download.
  mallopt(M_MMAP_THRESHOLD, window_size);
  mallopt(M_TRIM_THRESHOLD, 4 * window_size);

  OpenDevice open(settings, assignment);
  FusionPlanner fusion;
  Verifier verifier(settings, assignment, open);
  const Workbench bench{*open.device, open.info, open.pool, fusion, verifier};
  {
    EventLoop loop;
    const Worker worker(loop, settings, bench, open.limits);
    loop.run();
    if (worker.lost_device()) std::_Exit(EXIT_FAILURE);  // its driver might hang in tidying up
  }
  open.device->finish();
}

}  // namespace gpud::core::server
