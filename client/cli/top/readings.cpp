#include "top/readings.hpp"

#include <thread>

namespace gpuctl {
namespace {

constexpr size_t longest_history = 20;

constexpr std::chrono::milliseconds soon(200);
constexpr std::chrono::seconds too_late(4);

}  // namespace

// A thread of std::async would have to end before the program could.
void Readings::ask() {
  if (answer_.valid()) return;
  std::packaged_task question([server = server_] { return server.list_usage(); });
  answer_ = question.get_future();
  asked_ = Clock::now();
  std::thread(std::move(question)).detach();
}

void Readings::await() {
  const Clock::time_point deadline = asked_ + (std::exchange(is_first_, false) ? too_late : soon);
  const bool has_come = answer_.wait_until(deadline) == std::future_status::ready;
  if (!has_come && Clock::now() < asked_ + too_late) return;
  latest = {};
  if (!has_come) {
    trouble = "no answer yet";
    return;
  }
  try {
    latest = answer_.get();
    trouble.clear();
  } catch (const gpud::Error& error) {
    trouble = error.what();
    histories.clear();
  }
  for (const gpud::DeviceUsage& device : latest.devices) {
    History& history = histories[device.id];
    history.push_back(device);
    if (history.size() > longest_history) history.pop_front();
  }
}

}  // namespace gpuctl
