#include "server/supervisor/tuning_job.hpp"

namespace gpud::core::server {

TuningJob::TuningJob(Children& children, Assignment device, const Hardware& card,
                     TellWorker tell_worker, Callback on_idle)
    : children_(children),
      assignment_(std::move(device)),
      card_use_(children.use_of(card)),
      tell_worker_(std::move(tell_worker)),
      on_idle_(std::move(on_idle)),
      time_left_(children.settings().tuning_time),
      time_limit_(children.loop()),
      silence_limit_(children.loop()) {
  assignment_.role = Role::scout;
  resume();
}

bool TuningJob::may_resume() const {
  return Clock::now() >= not_before_ && card_use_.is_quiet();
}

void TuningJob::resume() {
  resumed_ = Clock::now();
  time_limit_.start(time_left_, [this] {
    log(LogLevel::info, "tuning ", assignment_.id,
        " ran out of time, and will go on at the next start");
    assignment_.role = Role::tuner;
    end_child(true);
  });
  start_child();
}

void TuningJob::hurry(const Notice& wanted) {
  if (child_ && assignment_.role == Role::scout) {
    child_->send(wanted);
  } else {
    tell_worker_({Notice::Topic::scouting_ended});  // to a worker that has started since
  }
}

void TuningJob::give_up_memory() {
  not_before_ = Clock::now() + std::chrono::duration_cast<Clock::duration>(time_to_give_way);
  if (child_) end_child(false);
}

void TuningJob::start_child() {
  trial_.clear();
  last_words_.clear();
  gave_way_ = false;
  const auto on_exit = [this](const std::string& how) {
    how.empty() ? end_child(true) : handle_failure(how);
  };
  try {
    child_.emplace(children_, assignment_,
                   Child::Events{[this](const Notice& notice) { hear(notice); }, on_exit});
    expect_notice();
  } catch (const Error& error) {
    handle_failure(text("did not run: ", error.what()));
  }
}

void TuningJob::hear(const Notice& notice) {
  if (notice.topic == Notice::Topic::trying) trial_ = notice.reason;
  if (notice.topic == Notice::Topic::failed) last_words_ = ": " + notice.reason;
  if (notice.topic == Notice::Topic::tuned) tell_worker_(notice);
  if (notice.topic == Notice::Topic::gave_way) {
    log(LogLevel::debug, "tuning ", assignment_.id, " gives way to a client");
    trial_.clear();
    gave_way_ = true;
  }
  expect_notice();
}

void TuningJob::expect_notice() {
  silence_limit_.start(children_.settings().hang_timeout / 2, [this] { handle_failure("hung"); });
}

void TuningJob::handle_failure(const std::string& how) {
  log(LogLevel::warning, assignment_.role == Role::scout ? "the scout of " : "the tuner of ",
      assignment_.id, " ", how, trial_.empty() ? "" : " in ", trial_, last_words_);
  if (trial_.empty()) {
    end_child(true);
    return;
  }
  assignment_.fatal_trials.push_back(trial_);
  start_child();
}

void TuningJob::end_child(bool is_finished) {
  child_.reset();
  time_limit_.cancel();
  silence_limit_.cancel();
  time_left_ -= Clock::now() - resumed_;
  if (std::exchange(assignment_.role, Role::tuner) == Role::scout) {
    tell_worker_({Notice::Topic::scouting_ended});
  } else if (is_finished && !gave_way_) {
    is_done_ = true;
    tell_worker_({Notice::Topic::tuning_ended});
  }
  on_idle_();
}

}  // namespace gpud::core::server
