#pragma once

#include <thread>

#include "mocks/forwarding_device.hpp"

namespace gpud::test {

/// Computes tasks as small as the self-test's. For a larger one it only waits as long as a device
/// of the given speed would take, and longer at first, as a cold GPU does. Each wait for it
/// also lasts a turn of another program's.
class PacedDevice final : public ForwardingDevice {
 public:
  PacedDevice(std::unique_ptr<Device> real, double elements_per_second)
      : ForwardingDevice(std::move(real)), elements_per_second_(elements_per_second) {}

  core::Limits limits() const override {
    core::Limits limits = ForwardingDevice::limits();
    limits.rates = {.flops = 1e14, .bytes = 1e13, .steps = 1e14};
    return limits;
  }

  void run(const core::Task& task, std::span<core::Memory* const> memory) override {
    const bool is_matmul = std::holds_alternative<core::Matmul>(task.kind);
    const int64_t results = element_count(task.shape().without_last(is_matmul ? 1 : 0));
    if (results < int64_t{128} * 128) {
      ForwardingDevice::run(task, memory);
      return;
    }
    const double seconds = static_cast<double>(element_count(task.shape())) / elements_per_second_;
    std::this_thread::sleep_for(
        std::chrono::duration<double>((is_matmul ? seconds / 100 : seconds) + warming_seconds_));
    warming_seconds_ /= 2;
  }

  void drain() override {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    ForwardingDevice::drain();
  }

 private:
  double elements_per_second_;
  double warming_seconds_ = 0.02;
};

}  // namespace gpud::test
