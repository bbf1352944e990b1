#pragma once

#include "protocol/wire/messages.hpp"

namespace gpud::core::client {

/// The daemon's answer to a TakeProfile, put together from its parts.
class Profile {
 public:
  /// Throws a `protocol` error for a part that no daemon may send.
  void add(ProfilePart& part);

  const std::vector<ProfiledLaunch>& launches() const { return launches_; }
  const OmittedLaunches& omitted() const { return omitted_; }

  /// For people: the launches summed by kernel and ops, costliest first.
  std::string table() const;

 private:
  std::vector<ProfiledLaunch> launches_;
  size_t size_ = 0;  // of those, in bytes
  OmittedLaunches omitted_;
};

}  // namespace gpud::core::client
