#include "server/worker/profile.hpp"

#include "protocol/wire/codec.hpp"

namespace gpud::core::server {
namespace {

/// A part ends with the launch that takes it past the first size, so it fits a message.
constexpr size_t profile_part_size = transfer_chunk_size;
constexpr size_t max_launch_size = max_message_size / 2;

}  // namespace

void Profile::set_enabled(bool is_enabled) {
  if (is_enabled) *this = {};
  is_enabled_ = is_enabled;
}

void Profile::add(ProfiledLaunch launch) {
  const size_t size = size_of(launch);
  if (launches_.size() == max_profiled_launches || size > max_launch_size ||
      size_ + size > max_profile_size) {
    ++omitted_.count;
    omitted_.seconds += launch.seconds;
    return;
  }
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
    if (part.last) part.omitted = std::exchange(omitted_, {});
    mailbox.reply(encode(std::move(part)));
    if (launches_.empty()) return true;
  }
  return false;
}

}  // namespace gpud::core::server
