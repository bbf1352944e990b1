#include "server/supervisor/served_device.hpp"

#include <cmath>

#include "server/io/descriptor_limit.hpp"

namespace gpud::core::server {
namespace {

using namespace std::chrono_literals;

/// Restarts back off from the first delay, further for a device that does not even open. A worker
/// that lives long enough resets the count.
constexpr Seconds first_restart_delay = 50ms;
constexpr Seconds longest_delay_after_crash = 5s;
constexpr Seconds longest_delay_after_refusal = 300s;
constexpr Seconds stable_lifetime = 60s;

/// A driver that other programs keep busy takes several seconds to let a process go.
constexpr Seconds time_to_exit = 2 * linger_time + 6s;

constexpr size_t max_offered_clients = 8;  // a channel holds only a few messages

}  // namespace

ServedDevice::ServedDevice(Children& children, Reception& reception, TuningQueue& tuning,
                           BackgroundCheck::BusyBackends& checking, Assignment assignment,
                           ProbedDevice probed, Events events)
    : children_(children),
      reception_(reception),
      tuning_(tuning),
      assignment_(std::move(assignment)),
      info_(std::move(probed.info)),
      hardware_(std::move(probed.hardware)),
      note_remedy_(std::move(probed.remedy)),
      events_(std::move(events)),
      check_(children, checking, assignment_, [this] { dispatch_clients(); }),
      timer_(children.loop()) {
  info_.id = assignment_.id;
  timer_.start(0s, [this] { start(); });
}

std::vector<Advice> ServedDevice::advice() const {
  if (info_.state == DeviceState::failed)
    return {{info_.id, info_.reason, remedy_.empty() ? remedy::upgrade_drivers : remedy_}};
  std::vector<Advice> all = workers_advice_;
  std::ranges::move(check_.advice(), std::back_inserter(all));
  if (!info_.note.empty()) all.push_back({info_.id, info_.note, note_remedy_});
  return all;
}

DeviceUsage ServedDevice::usage(const Owner& viewer) const {
  DeviceUsage usage = usage_;
  usage.sessions.clear();
  for (size_t i = 0; i < usage_.sessions.size(); ++i) {
    if (viewer.is_operator || (!viewer.id.empty() && viewer.id == owner_ids_.at(i)))
      usage.sessions.push_back(usage_.sessions[i]);
  }
  usage.id = info_.id;
  usage.state = info_.state;
  usage.memory = info_.memory;
  usage.restarts = restarts_;
  return usage;
}

void ServedDevice::serve(Caller caller) {
  if (const size_t waiting = clients_.size() - offered_;
      waiting >= children_.settings().max_handshakes) {
    reception_.refuse(std::move(caller),
                      {ErrorKind::unavailable, text(waiting, " clients are waiting for ", info_.id,
                                                    " (gpud --max-handshakes)")});
    return;
  }
  clients_.push_back(std::move(caller));
  dispatch_clients();
}

void ServedDevice::reassure_waiting_clients() const {
  for (size_t i = offered_; i < clients_.size(); ++i) clients_[i].reassure();
}

void ServedDevice::tell_worker(const Notice& notice) const {
  if (worker_) worker_->send(notice);
}

void ServedDevice::free_memory() {
  tell_worker({Notice::Topic::trim});
  check_.give_way();
}

void ServedDevice::stop() {
  check_.stop();
  stopping_ = true;
  timer_.cancel();
  if (!worker_) return;
  if (info_.state == DeviceState::ready) {
    worker_->ask_to_stop();
    expect_notice_within(children_.settings().drain_time + time_to_exit,
                         "its worker did not stop when asked");
  } else {
    worker_.reset();
  }
}

void ServedDevice::start() {
  started_ = Clock::now();
  last_words_.clear();
  try {
    activity_.emplace();
    worker_.emplace(children_, assignment_,
                    Child::Events{[this](const Notice& notice) { hear(notice); },
                                  [this](const std::string& how) { handle_exit(how); }});
  } catch (const Error& error) {
    handle_exit(text("did not run: ", error.what()));
    return;
  }
  worker_->send({Notice::Topic::watch}, activity_->file().get());
  const Seconds timeout = children_.settings().probe_timeout;
  expect_notice_within(timeout, text("it did not open within ", timeout.count(), " s"));
}

void ServedDevice::hear(const Notice& notice) {
  using Topic = Notice::Topic;
  if (notice.topic == Topic::short_of_memory) events_.on_short_of_memory();
  if (notice.topic == Topic::kernel_wanted) tuning_.hurry(info_.id, notice);
  if (notice.topic == Topic::trying) trials_.note(notice.reason);
  if (notice.topic == Topic::usage) {
    usage_ = notice.usage;
    owner_ids_ = notice.owner_ids;
    totals_ = notice.totals;
  }
  if ((notice.topic == Topic::adopted || notice.topic == Topic::refused) && offered_ > 0) {
    if (notice.topic == Topic::refused)
      reception_.refuse(std::move(clients_.front()), descriptor_shortage());
    clients_.pop_front();
    --offered_;
  }
  if (notice.topic == Topic::failed) {
    last_words_ = notice.reason;
    last_remedy_ = notice.remedy;
    expect_notice_within(time_to_exit, notice.reason);
  }
  if (stopping_ || !last_words_.empty()) return;

  if (notice.topic == Topic::described) take_description(notice);
  if (notice.topic == Topic::trying && info_.state != DeviceState::ready) {
    const Seconds timeout = children_.settings().probe_timeout;
    expect_notice_within(timeout,
                         text("its self-test made no progress for ", timeout.count(), " s"));
  }
  if (notice.topic == Topic::alive) {
    const Seconds timeout = children_.settings().hang_timeout;
    expect_notice_within(timeout, text("its worker made no progress for ", timeout.count(), " s"));
    if (std::exchange(info_.state, DeviceState::ready) != DeviceState::ready) {
      info_.reason.clear();
      log(LogLevel::info, info_.id, " is ready (worker ", worker_.value().pid(), "): ", info_.name);
      events_.on_state_change();
    }
  }
  dispatch_clients();
}

void ServedDevice::take_description(const Notice& notice) {
  const DeviceInfo& described = notice.devices.at(0).info;
  info_.dtypes = described.dtypes;
  info_.verified = described.verified;
  info_.withdrawn = described.withdrawn;
  info_.kernels = described.kernels;
  workers_advice_ = notice.advice;
  if (speed_ == 0) speed_ = notice.speed;
  const Settings& settings = children_.settings();
  if (info_.kind < DeviceKind::cpu && !settings.skips_self_test && !settings.skips_first_start)
    check_.begin(notice.checks.done, described.dtypes);
  if (!std::exchange(info_.is_tuning, described.is_tuning) && info_.is_tuning) {
    tuning_.add(assignment_, hardware_, [this](const Notice& news) { tell_worker(news); });
  }
}

void ServedDevice::expect_notice_within(Seconds time, std::string complaint) {
  timer_.start(time, [this, time, since = Clock::now(), complaint = std::move(complaint)] {
    if (Clock::now() - since > time + heartbeat_interval / 2.0) {
      expect_notice_within(time, complaint);  // this process was paused, and likely the worker too
      return;
    }
    // A process stuck in a driver may outlive even SIGKILL, so nothing waits for it.
    last_words_ = complaint;
    handle_exit("was killed");
  });
}

void ServedDevice::handle_exit(const std::string& how) {
  worker_.reset();
  timer_.cancel();
  remedy_ = std::exchange(last_remedy_, {});
  offered_ = 0;
  check_.forget_worker();
  usage_ = {};
  totals_ = {};
  info_.is_tuning = false;
  const bool was_trying = trials_.is_trying();
  const bool stays_failed = was_trying && info_.state == DeviceState::failed;
  const bool may_recover = info_.state == DeviceState::ready || (was_trying && !stays_failed);
  if (was_trying) trials_.blame(assignment_);
  if (!was_trying && !may_recover) trials_.forgive(assignment_);  // it does not open even so
  info_.state = may_recover && !stopping_ ? DeviceState::starting : DeviceState::failed;
  if (!stays_failed) {
    info_.reason =
        last_words_.empty() ? "its worker " + (how.empty() ? "stopped" : how) : last_words_;
  }

  const std::string last = activity_ ? activity_->describe() : "";
  if (!stopping_ || !how.empty())
    log(LogLevel::error, info_.id, " failed: ", info_.reason,
        last.empty() ? "" : "; it had last begun ", last);
  if (!stopping_) schedule_restart(may_recover);
  dispatch_clients();
  events_.on_state_change();
}

void ServedDevice::schedule_restart(bool may_recover) {
  if (may_recover && Clock::now() - started_ > stable_lifetime) recent_failures_ = 0;
  ++restarts_;
  const Seconds delay = first_restart_delay * std::exp2(recent_failures_++);
  timer_.start(
      std::min(delay, may_recover ? longest_delay_after_crash : longest_delay_after_refusal),
      [this] { start(); });
}

void ServedDevice::dispatch_clients() {
  if (info_.state == DeviceState::failed) {
    for (Caller& caller : std::exchange(clients_, {})) {
      reception_.refuse(std::move(caller), {ErrorKind::unavailable,
                                            text(info_.id, " is unavailable: ", info_.reason)});
    }
  }
  // No client meets a worker that has yet to hear of a wrong op.
  if (!worker_ || info_.state != DeviceState::ready || !check_.tell(*worker_)) return;
  while (offered_ < std::min(clients_.size(), max_offered_clients) &&
         worker_->send({.topic = Notice::Topic::adopt, .preface = clients_[offered_].preface},
                       clients_[offered_].socket.get())) {
    ++offered_;
  }
}

}  // namespace gpud::core::server
