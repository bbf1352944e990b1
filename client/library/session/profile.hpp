#pragma once

#include "protocol/wire/messages.hpp"

namespace gpud::core::client {

/// Throws a `protocol` error for a part that no daemon may send.
void check_part(const ProfilePart& part);

/// As "multiply, add x3": each op once, in the order that they first appear.
std::string ops_text(const std::vector<ProfiledOp>& ops);

/// The daemon's answer to a TakeProfile, put together from its parts.
class Profile {
 public:
  /// Checks it too.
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
