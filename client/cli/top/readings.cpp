#include "top/readings.hpp"

#include <thread>

namespace gpuctl {
namespace {

constexpr size_t longest_history = 20;

}  // namespace

// A thread of std::async would have to end before the program could.
void Readings::ask() {
  if (answer_.valid()) return;
  std::packaged_task question([server = server_] { return server.list_usage(); });
  answer_ = question.get_future();
  std::thread(std::move(question)).detach();
}

void Readings::await(Clock::time_point deadline) {
  latest = {};
  if (answer_.wait_until(deadline) != std::future_status::ready) {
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
