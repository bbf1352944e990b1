#include "server/supervisor/served_device.hpp"

#include <cmath>
#include <ranges>

#include "server/supervisor/deadlines.hpp"

namespace gpud::core::server {
namespace {

using namespace std::chrono_literals;

/// Restarts back off from the first delay, further for a device that does not even open. A worker
/// that lives long enough resets the count.
constexpr Seconds first_restart_delay = 50ms;
constexpr Seconds longest_delay_after_crash = 5s;
constexpr Seconds longest_delay_after_refusal = 300s;
constexpr Seconds stable_lifetime = 60s;

/// Each is a process, with a driver's context on the device.
constexpr size_t max_owners_workers = 16;

void add_totals(DeviceUsage& usage, const DeviceUsage& other) {
  usage.memory_in_use += other.memory_in_use;
  usage.load = std::min(1.0, usage.load + other.load);
  usage.queued_ops += other.queued_ops;
  usage.session_count += other.session_count;
  usage.uploaded += other.uploaded;
  usage.downloaded += other.downloaded;
}

}  // namespace

ServedDevice::ServedDevice(Children& children, Reception& reception, TuningQueue& tuning,
                           BackgroundCheck::BusyBackends& checking, Assignment assignment,
                           ProbedDevice probed, WorkerEvents events)
    : children_(children),
      reception_(reception),
      tuning_(tuning),
      assignment_(std::move(assignment)),
      info_(std::move(probed.info)),
      hardware_(std::move(probed.hardware)),
      note_remedy_(std::move(probed.remedy)),
      events_(std::move(events)),
      check_(children, checking, assignment_, [this] { dispatch_clients(); }),
      timer_(children.loop()),
      clients_(reception, children.settings(), check_) {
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
  const auto show = [&](const SessionUsage& session, const std::string& owner_id) {
    const bool may_see = viewer.is_operator || (!viewer.id.empty() && viewer.id == owner_id);
    if (may_see && usage.sessions.size() < max_listed_sessions) usage.sessions.push_back(session);
  };
  for (size_t i = 0; i < usage_.sessions.size(); ++i) show(usage_.sessions[i], owner_ids_.at(i));
  for (const auto& [owner_id, worker] : owners_workers_) {
    add_totals(usage, worker.usage());
    for (const SessionUsage& session : worker.usage().sessions) show(session, owner_id);
  }
  usage.memory_in_use = std::min(usage.memory_in_use, info_.memory);
  usage.id = info_.id;
  usage.state = info_.state;
  usage.memory = info_.memory;
  usage.restarts = restarts_;
  return usage;
}

Totals ServedDevice::totals() const {
  Totals all = totals_;
  for (const auto& [owner_id, worker] : owners_workers_) all += worker.totals();
  return all;
}

void ServedDevice::serve(Caller caller) {
  ClientQueue* queue = &clients_;
  try {
    if (caller.preface.asks_for_kernels) queue = &worker_of(caller.claimed).clients();
  } catch (const Error& error) {
    reception_.refuse(std::move(caller), error);
    return;
  }
  queue->add(std::move(caller), info_.id);
  dispatch_clients();
}

OwnersWorker& ServedDevice::worker_of(const Owner& owner) {
  if (info_.kind == DeviceKind::cpu) {
    fail(ErrorKind::unsupported, info_.id,
         " runs no client's kernels; choose a cuda, opencl or vulkan device");
  }
  if (!owners_workers_.contains(owner.id) && owners_workers_.size() == max_owners_workers) {
    const auto unused = std::ranges::find_if(owners_workers_, [](const auto& entry) {
      return !entry.second.is_running() && entry.second.clients().is_empty();
    });
    if (unused == owners_workers_.end())
      fail(ErrorKind::unavailable, info_.id, " runs the kernels of ", max_owners_workers,
           " owners already");
    owners_workers_.erase(unused);
  }
  const auto on_exit = [this] {
    dispatch_clients();
    events_.on_state_change();
  };
  return owners_workers_
      .try_emplace(owner.id, children_, reception_, check_, assignment_, owner,
                   WorkerEvents{on_exit, events_.on_short_of_memory})
      .first->second;
}

bool ServedDevice::is_running() const {
  return worker_ ||
         std::ranges::any_of(std::views::values(owners_workers_), &OwnersWorker::is_running);
}

void ServedDevice::reassure_waiting_clients() const {
  clients_.reassure();
  for (const auto& [owner_id, worker] : owners_workers_) worker.clients().reassure();
}

void ServedDevice::tell_worker(const Notice& notice) const {
  if (worker_) worker_->send(notice);
}

void ServedDevice::free_memory() {
  tell_worker({Notice::Topic::trim});
  for (const auto& [owner_id, worker] : owners_workers_) worker.tell({Notice::Topic::trim});
  check_.give_way();
}

void ServedDevice::stop() {
  check_.stop();
  for (auto& [owner_id, worker] : owners_workers_) worker.stop();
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
  clients_.hear(notice);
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
  start_deadline(timer_, time, [this, complaint = std::move(complaint)] {
    // A process stuck in a driver may outlive even SIGKILL, so nothing waits for it.
    last_words_ = complaint;
    handle_exit("was killed");
  });
}

void ServedDevice::handle_exit(const std::string& how) {
  worker_.reset();
  timer_.cancel();
  remedy_ = std::exchange(last_remedy_, {});
  clients_.forget_worker();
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

// An owner's worker starts only while the device is ready, and so has passed its self-test.
void ServedDevice::dispatch_clients() {
  const bool is_ready = worker_ && info_.state == DeviceState::ready;
  if (info_.state == DeviceState::failed) {
    const Error refusal(ErrorKind::unavailable, text(info_.id, " is unavailable: ", info_.reason));
    clients_.refuse_all(refusal);
    for (auto& [owner_id, worker] : owners_workers_) {
      if (!worker.is_running()) worker.clients().refuse_all(refusal);
    }
  }
  if (is_ready) clients_.offer_to(*worker_);
  for (auto& [owner_id, worker] : owners_workers_) worker.dispatch_clients(is_ready);
}

}  // namespace gpud::core::server
