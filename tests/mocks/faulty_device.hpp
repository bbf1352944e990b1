#pragma once

#include <csignal>
#include <filesystem>

#include "mocks/forwarding_device.hpp"

namespace gpud::test {

/// Has the fault that $MOCK_FAULT names. A wrong task is one that is not run.
///   fast     matmuls are wrong, except in the portable kernel
///   large    matmuls of 512 rows or more are wrong
///   tanh     that op is wrong in f32
///   crash    it crashes on that op
///   once     it crashes on its first task, unless the folder "crashed" is there from before
///   a dtype  all that writes it is wrong
class FaultyDevice final : public ForwardingDevice {
 public:
  FaultyDevice(std::unique_ptr<Device> real, std::string fault)
      : ForwardingDevice(std::move(real)), fault_(std::move(fault)) {}

  void run(const core::Task& task, std::span<core::Memory* const> memory) override {
    if (fault_ == "crash" && has_f32_tanh(task)) raise(SIGKILL);
    if (fault_ == "once" && std::filesystem::create_directory("crashed")) raise(SIGKILL);
    if (!is_wrong(task)) ForwardingDevice::run(task, memory);
  }

 private:
  static bool has_f32_tanh(const core::Task& task) {
    const core::Map* map = task.expression();
    return map != nullptr && task.operands[0].dtype == core::DType::f32 &&
           std::ranges::count(map->steps, core::Op::tanh, &core::Step::op) > 0;
  }

  bool is_wrong(const core::Task& task) const {
    const auto* matmul = std::get_if<core::Matmul>(&task.kind);
    if (fault_ == "fast") return matmul && !matmul->is_portable;
    if (fault_ == "large") return matmul && core::MatmulProblem(task).m >= 512;
    if (fault_ == "tanh") return has_f32_tanh(task);
    return fault_ == core::text(task.operands[0].dtype);
  }

  std::string fault_;
};

}  // namespace gpud::test
