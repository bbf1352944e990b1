#pragma once

#include "backends/interface/device.hpp"

namespace gpud::test {

/// Computes on another device. A mock changes what it runs.
class ForwardingDevice : public core::Device {
 public:
  explicit ForwardingDevice(std::unique_ptr<Device> real) : real_(std::move(real)) {}

  core::Limits limits() const override { return real_->limits(); }
  std::unique_ptr<core::Memory> allocate(uint64_t size) override { return real_->allocate(size); }
  void write(core::Memory& memory, uint64_t offset, core::ConstBytes bytes) override {
    real_->write(memory, offset, bytes);
  }
  void download(core::Memory& memory, uint64_t offset, core::MutableBytes bytes) override {
    real_->read(memory, offset, bytes);
  }
  bool is_prepared(const core::Task& task) override { return real_->is_prepared(task); }
  void run(const core::Task& task, std::span<core::Memory* const> memory) override {
    real_->run(task, memory);
  }
  std::string kernel_name(const core::Task& task) override { return real_->kernel_name(task); }
  void pace() override { real_->pace(); }
  void drain() override { real_->finish(); }

 private:
  std::unique_ptr<Device> real_;
};

}  // namespace gpud::test
