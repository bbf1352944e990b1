#pragma once

#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>

#include "mocks/forwarding_device.hpp"

namespace gpud::test {

/// Has the fault that $MOCK_FAULT names. A wrong task is one that is not run.
///   fast     matmuls are wrong, except in the portable kernel
///   rounded  products with a quantized weight are wrong where they round the vector
///   large    matmuls of 512 rows or more are wrong
///   tanh     that op is wrong in f32
///   crash    it crashes on that op
///   once     it crashes on its first task, unless the folder "crashed" is there from before
///   stall    a process that runs f32 tanh waits there, and holds all memory past 4 MiB meanwhile
///   a dtype  all that writes it is wrong
class FaultyDevice final : public ForwardingDevice {
 public:
  FaultyDevice(std::unique_ptr<Device> real, std::string fault)
      : ForwardingDevice(std::move(real)), fault_(std::move(fault)) {}

  std::unique_ptr<core::Memory> allocate(uint64_t size) override {
    pid_t holder = 0;
    if (size >= 4 * core::mebibyte && std::ifstream("stalled") >> holder && kill(holder, 0) == 0)
      core::fail(core::ErrorKind::out_of_memory, "the mock is full");
    return ForwardingDevice::allocate(size);
  }

  void run(const core::Task& task, std::span<core::Memory* const> memory) override {
    if (fault_ == "crash" && has_f32_tanh(task)) raise(SIGKILL);
    if (fault_ == "once" && std::filesystem::create_directory("crashed")) raise(SIGKILL);
    if (fault_ == "stall" && has_f32_tanh(task)) {
      std::ofstream("stalled") << getpid();
      sleep(120);
    }
    if (!is_wrong(task)) ForwardingDevice::run(task, memory);
  }

 private:
  static bool has_f32_tanh(const core::Task& task) {
    return task.operands[0].dtype == core::DType::f32 &&
           std::ranges::count(task.after, core::Op::tanh, &core::Step::op) > 0;
  }

  bool is_wrong(const core::Task& task) const {
    const auto* matmul = std::get_if<core::Matmul>(&task.kind);
    if (fault_ == "fast") return matmul && !matmul->is_portable;
    const auto* blocks = std::get_if<core::BlockProduct>(&task.kind);
    if (fault_ == "rounded") return blocks && blocks->is_fast;
    if (fault_ == "large") return matmul && core::MatmulProblem(task).m >= 512;
    if (fault_ == "tanh") return has_f32_tanh(task);
    return fault_ == core::text(task.operands[0].dtype);
  }

  std::string fault_;
};

}  // namespace gpud::test
