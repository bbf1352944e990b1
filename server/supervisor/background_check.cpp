#include "server/supervisor/background_check.hpp"

#include "server/verify/faults.hpp"

namespace gpud::core::server {
namespace {

/// A daemon that was started for one small job ends within this, and pays nothing.
constexpr Seconds first_delay{1};

constexpr Seconds longest_retry_delay{3600};

}  // namespace

BackgroundCheck::BackgroundCheck(Children& children, BusyBackends& busy, Assignment device,
                                 Callback on_report)
    : children_(children),
      busy_(busy),
      assignment_(std::move(device)),
      on_report_(std::move(on_report)),
      timer_(children.loop()) {
  assignment_.role = Role::checker;
}

void BackgroundCheck::begin(uint64_t checks_done, DTypeSet offered) {
  if (std::exchange(has_begun_, true)) return;
  assignment_.checks_done = checks_done;
  assignment_.offered = offered;
  if (!is_finished()) start_after(first_delay);
}

bool BackgroundCheck::tell(const Child& worker, uint64_t& told) const {
  const auto send = [&](const CheckReport& report) {
    if (report.done > told && worker.send({.topic = Notice::Topic::checked, .checks = report}))
      told = report.done;
    return report.done <= told;
  };
  if (!std::ranges::all_of(faults_, send)) return false;
  send({assignment_.checks_done});
  return true;
}

void BackgroundCheck::give_way() {
  if (!checker_) return;
  end_checker();
  trials_.note({});
  start_after(time_to_give_way);
}

void BackgroundCheck::stop() {
  end_checker();
}

std::vector<Advice> BackgroundCheck::advice() const {
  if (!has_begun_ || is_finished()) return {};
  return {{assignment_.id,
           text("its ops are being verified in the background; ", assignment_.checks_done, " of ",
                all_checks().size(), " checks are done"),
           ""}};
}

bool BackgroundCheck::is_finished() const {
  return assignment_.checks_done >= all_checks().size();
}

void BackgroundCheck::start_after(Seconds delay) {
  timer_.start(delay, [this] { start(); });
}

void BackgroundCheck::start() {
  if (busy_.contains(assignment_.backend)) {
    start_after(first_delay);
    return;
  }
  last_words_.clear();
  try {
    checker_.emplace(children_, assignment_,
                     Child::Events{[this](const Notice& notice) { hear(notice); },
                                   [this](const std::string& how) { handle_end(how); }});
    busy_.insert(assignment_.backend);
    expect_notice();
  } catch (const Error& error) {
    handle_end(text("did not run: ", error.what()));
  }
}

void BackgroundCheck::hear(const Notice& notice) {
  expect_notice();
  if (notice.topic == Notice::Topic::trying) trials_.note(notice.reason);
  if (notice.topic == Notice::Topic::failed) last_words_ = ": " + notice.reason;
  if (notice.topic != Notice::Topic::checked) return;
  assignment_.checks_done = notice.checks.done;
  if (!notice.checks.error.empty()) faults_.push_back(notice.checks);
  on_report_();
}

void BackgroundCheck::expect_notice() {
  timer_.start(children_.settings().hang_timeout, [this] { handle_end("hung"); });
}

void BackgroundCheck::handle_end(const std::string& how) {
  end_checker();
  if (is_finished()) {
    log(LogLevel::info, "every op of ", assignment_.id, " has been verified");
    return;
  }
  log(LogLevel::warning, "the checker of ", assignment_.id, " ", how, last_words_);
  if (trials_.is_trying()) {
    trials_.blame(assignment_);
    start_after({});
  } else {
    // No op is at fault. The device may be full, which can pass.
    start_after(std::exchange(retry_delay_, std::min(2 * retry_delay_, longest_retry_delay)));
  }
}

void BackgroundCheck::end_checker() {
  timer_.cancel();
  if (checker_) busy_.erase(assignment_.backend);
  checker_.reset();
}

}  // namespace gpud::core::server
