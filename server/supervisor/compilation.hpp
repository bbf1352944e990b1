#pragma once

#include "protocol/wire/frame.hpp"
#include "protocol/wire/messages.hpp"
#include "server/supervisor/children.hpp"

namespace gpud::core::server {

/// One compile request in progress. Destroying it ends its process.
class CompilerRun {
 public:
  /// Gets all the replies, once. It may destroy the compilation.
  using OnDone = std::function<void(std::vector<Frame>)>;

  /// Throws if the request is refused.
  CompilerRun(Children& children, Assignment device, const Compile& request, OnDone on_done);

 private:
  void hear(const Notice& notice);
  void expect_end_within(Seconds time, const char* activity);
  void handle_exit(const std::string& how);
  void end(const Error& error);

  const Settings& settings_;
  OnDone on_done_;
  Descriptor file_;
  std::optional<Child> child_;
  Timer deadline_;
  std::string last_words_;
  bool has_answered_ = false;
};

}  // namespace gpud::core::server
