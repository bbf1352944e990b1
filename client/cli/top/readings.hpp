#pragma once

#include <chrono>
#include <deque>
#include <future>
#include <map>

#include "commands.hpp"

namespace gpuctl {

/// What one daemon has said lately. It is asked in the background, so a silent one holds up
/// nothing.
class Readings {
 public:
  using Clock = std::chrono::steady_clock;

  /// Of one device, oldest first.
  using History = std::deque<gpud::DeviceUsage>;

  explicit Readings(gpud::Server server) : server_(std::move(server)) {}

  /// Does nothing while an answer is still due.
  void ask();

  /// Takes the answer if it comes soon. A slow link's comes at a later call, but the first is
  /// waited for.
  void await();

  std::string address() const { return server_.address(); }

  gpud::UsageList latest;  // empty while there is trouble
  std::map<std::string, History> histories;
  std::string trouble;

 private:
  gpud::Server server_;
  std::future<gpud::UsageList> answer_;
  Clock::time_point asked_;
  bool is_first_ = true;
};

}  // namespace gpuctl
