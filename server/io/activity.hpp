#pragma once

#include <array>
#include <memory>
#include <string>
#include <string_view>

#include "base/os/handover.hpp"

namespace gpud::core::server {

/// What a worker last began, in memory that it shares with the supervisor: one that hangs or
/// crashes cannot say.
class Activity {
 public:
  /// Maps a file that another Activity made, or else a new one.
  explicit Activity(Descriptor file = {});

  const Descriptor& file() const { return file_; }

  /// `client` completes "for ...".
  void note(std::string_view op, std::string_view client);

  /// As "matmul for session 3 (key pi)", or empty.
  std::string describe() const;

 private:
  struct Shared {
    std::array<char, 64> op;
    std::array<char, 96> client;
  };

  Descriptor file_;
  std::shared_ptr<Shared> shared_;
};

}  // namespace gpud::core::server
