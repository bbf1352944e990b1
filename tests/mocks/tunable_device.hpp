#pragma once

#include <csignal>
#include <thread>

#include "mocks/forwarding_device.hpp"

namespace gpud::test {

/// Offers kernels for the small f32 matmul that differ as their
/// names say. Each is quicker than the one before, and all than the default. If "full" is named
/// too, every matmul lacks memory.
class TunableDevice final : public ForwardingDevice {
 public:
  TunableDevice(std::unique_ptr<Device> real, std::string_view offered)
      : ForwardingDevice(std::move(real)), is_full_(offered.ends_with("full")) {
    for (core::KernelNumber number = 1;
         const std::string name : {"right", "sloppy", "crashes", "hangs"}) {
      if (offered.find(name) != std::string::npos) offered_.push_back({name, number});
      ++number;
    }
  }

  std::vector<core::Candidate> candidates(core::Workload workload) const override {
    const core::Workload tunable{core::Workload::Kind::small_matmul, core::DType::f32};
    return workload == tunable ? offered_ : std::vector<core::Candidate>{};
  }

  void run(const core::Task& task, std::span<core::Memory* const> memory) override {
    using namespace std::chrono_literals;
    core::Task changed = task;
    if (const auto* matmul = std::get_if<core::Matmul>(&task.kind)) {
      if (is_full_) core::fail(core::ErrorKind::out_of_memory, "the mock is full");
      if (matmul->kernel == 0) std::this_thread::sleep_for(100ms);
      if (matmul->kernel == right) std::this_thread::sleep_for(40ms);
      if (matmul->kernel == crashes) raise(SIGKILL);
      if (matmul->kernel == hangs) std::this_thread::sleep_for(2min);
      if (matmul->kernel == sloppy) {
        for (core::View& view : changed.operands) view.shape[core::MatmulProblem::k_axis] &= ~1;
      }
    }
    ForwardingDevice::run(changed, memory);
  }

  bool is_prepared(const core::Task& /*task*/) override { return false; }

 private:
  enum : core::KernelNumber { right = 1, sloppy, crashes, hangs };

  bool is_full_;
  std::vector<core::Candidate> offered_;
};

}  // namespace gpud::test
