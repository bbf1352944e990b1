#include "server/worker/profile.hpp"

#include "protocol/wire/codec.hpp"

namespace gpud::core::server {
namespace {

/// A part ends with the launch that takes it past the first size, so it fits a message with
/// the spans.
constexpr size_t profile_part_size = transfer_chunk_size;
constexpr size_t max_launch_size = max_message_size / 4;

double clock_now() {
  return seconds_of(std::chrono::steady_clock::now());
}

}  // namespace

void Profile::set_detail(ProfileDetail detail) {
  if (detail > ProfileDetail::launches)
    fail(ErrorKind::invalid, "unknown detail of a profile ", static_cast<int>(detail));
  set_busy(false);
  if (detail != ProfileDetail::none) *this = {};
  detail_ = detail;
  set_busy(true);
}

void Profile::set_busy(bool is_busy) {
  if (detail_ == ProfileDetail::none || std::exchange(is_busy_, is_busy) == is_busy) return;
  const double now = clock_now();
  if (is_busy && spans_.size() < max_busy_spans) spans_.push_back({now, now});
  spans_.back().end = now;
}

void Profile::add(ProfiledLaunch launch) {
  const size_t size = size_of(launch);
  if (launches_.size() == max_profiled_launches || size > max_launch_size ||
      size_ + size > max_profile_size) {
    ++omitted_.count;
    omitted_.seconds += launch.seconds;
    return;
  }
  launch.noted = clock_now();
  launches_.push_back(std::move(launch));
  size_ += size;
}

bool Profile::send(TicketId ticket, Mailbox& mailbox) {
  while (mailbox.has_room()) {
    ProfilePart part{ticket, false, {}, {}};
    for (const size_t before = size_; !launches_.empty() && before - size_ < profile_part_size;) {
      const size_t size = size_of(launches_.front());
      part.launches.push_back(std::move(launches_.front()));
      launches_.pop_front();
      size_ -= size;
    }
    part.last = launches_.empty();
    if (part.last) {
      part.omitted = std::exchange(omitted_, {});
      set_busy(false);
      part.spans = std::exchange(spans_, {});
      set_busy(true);
    }
    part.clock = clock_now();
    mailbox.reply(encode(std::move(part)));
    if (launches_.empty()) return true;
  }
  return false;
}

}  // namespace gpud::core::server
