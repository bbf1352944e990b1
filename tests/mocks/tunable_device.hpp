#pragma once

#include <algorithm>
#include <csignal>
#include <thread>

#include "mocks/cues.hpp"
#include "mocks/forwarding_device.hpp"

namespace gpud::test {

/// Offers kernels for the small f32 matmul that differ as their names say, in the order that they
/// are named. Each of `names` is quicker than the one before, and all than the default. If "known"
/// is named too, they are known good ones; if "full" is, every matmul lacks memory.
class TunableDevice final : public ForwardingDevice {
 public:
  TunableDevice(std::unique_ptr<Device> real, std::string_view offered)
      : ForwardingDevice(std::move(real)), is_full_(offered.ends_with("full")) {
    const bool are_known = offered.find("known") != std::string::npos;
    for (size_t place = right; place < names.size(); ++place) {
      const auto number = static_cast<core::KernelNumber>(place);
      if (offered.find(names.at(number)) != std::string::npos)
        offered_.push_back({names.at(number), number, core::Alignment::none, are_known});
    }
    std::ranges::sort(offered_, {}, [&](const auto& kernel) { return offered.find(kernel.name); });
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
      cued_failure(names.at(matmul->kernel));  // only to be held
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

  std::string kernel_name(const core::Task& task) override {
    const auto* matmul = std::get_if<core::Matmul>(&task.kind);
    return matmul != nullptr ? names.at(matmul->kernel) : "";
  }

 private:
  enum : core::KernelNumber { right = 1, quick, sloppy, crashes, hangs };
  static constexpr std::array names{"default", "right", "quick", "sloppy", "crashes", "hangs"};

  bool is_full_;
  std::vector<core::Candidate> offered_;
};

}  // namespace gpud::test
