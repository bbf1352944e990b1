#include "server/supervisor/owners_worker.hpp"

#include "server/supervisor/deadlines.hpp"

namespace gpud::core::server {
namespace {

/// The worker keeps the time limit itself, so that it can tell its sessions why they end.
constexpr Seconds time_to_give_up = 2 * heartbeat_interval;

}  // namespace

OwnersWorker::OwnersWorker(Children& children, Reception& reception, const BackgroundCheck& check,
                           Assignment device, Owner owner, WorkerEvents events)
    : children_(children),
      assignment_(std::move(device)),
      owner_(std::move(owner)),
      events_(std::move(events)),
      clients_(reception, children.settings(), check),
      deadline_(children.loop()) {
  assignment_.owner_id = owner_.id;
}

void OwnersWorker::dispatch_clients(bool may_start) {
  if (stopping_) return;
  if (!worker_ && may_start && !clients_.is_empty()) start();
  if (worker_ && is_ready_ && last_words_.empty()) clients_.offer_to(*worker_);
}

void OwnersWorker::tell(const Notice& notice) const {
  if (worker_) worker_->send(notice);
}

void OwnersWorker::stop() {
  stopping_ = true;
  deadline_.cancel();
  if (worker_ && is_ready_) {
    worker_->ask_to_stop();
    expect_notice_within(children_.settings().drain_time + time_to_exit,
                         "its worker did not stop when asked");
  } else {
    worker_.reset();
  }
}

void OwnersWorker::start() {
  try {
    activity_.emplace();
    worker_.emplace(children_, assignment_,
                    Child::Events{[this](const Notice& notice) { hear(notice); },
                                  [this](const std::string& how) { handle_exit(how); }});
  } catch (const Error& error) {
    handle_exit(text("did not run: ", error.what()));
    return;
  }
  worker_->send({Notice::Topic::watch, last_end_}, activity_->file().get());
  const Seconds timeout = children_.settings().probe_timeout;
  expect_notice_within(timeout, text("it did not open within ", timeout.count(), " s"));
}

void OwnersWorker::hear(const Notice& notice) {
  using Topic = Notice::Topic;
  clients_.hear(notice);
  if (notice.topic == Topic::short_of_memory) events_.on_short_of_memory();
  if (notice.topic == Topic::usage) {
    usage_ = notice.usage;
    totals_ = notice.totals;
  }
  if (notice.topic == Topic::failed && last_words_.empty()) {
    last_words_ = notice.reason;
    expect_notice_within(time_to_exit, notice.reason);
  }
  if (stopping_ || !last_words_.empty()) return;

  if (notice.topic == Topic::alive || notice.topic == Topic::trying) {
    const Seconds timeout = children_.settings().hang_timeout;
    expect_notice_within(timeout + time_to_give_up,
                         text("its worker made no progress for ", timeout.count(), " s"));
  }
  if (notice.topic == Topic::alive && !std::exchange(is_ready_, true)) {
    log(LogLevel::info, assignment_.id, " runs the kernels of ", owner_.name, " (worker ",
        worker_.value().pid(), ")");
  }
  dispatch_clients(false);
}

void OwnersWorker::expect_notice_within(Seconds time, std::string complaint) {
  start_deadline(deadline_, time, [this, complaint = std::move(complaint)] {
    last_words_ = complaint;
    handle_exit("was killed");
  });
}

void OwnersWorker::handle_exit(const std::string& how) {
  last_end_ = last_words_.empty() && !how.empty() ? "its worker " + how : last_words_;
  if (const std::string last = activity_ ? activity_->describe() : "";
      !last_end_.empty() && !last.empty()) {
    last_end_ += "; it had last begun " + last;
  }
  worker_.reset();
  deadline_.cancel();
  last_words_.clear();
  usage_ = {};
  earlier_totals_ += std::exchange(totals_, {});
  clients_.forget_worker();
  if (!last_end_.empty())
    log(LogLevel::warning, "the kernels of ", owner_.name, " lost ", assignment_.id, ": ",
        last_end_);
  if (!std::exchange(is_ready_, false)) {
    clients_.refuse_all(
        {ErrorKind::unavailable, text(assignment_.id, " is unavailable for kernels: ", last_end_)});
  }
  events_.on_state_change();
}

}  // namespace gpud::core::server
