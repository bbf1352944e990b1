#pragma once

#include <csignal>
#include <thread>

#include "backends/interface/device.hpp"
#include "mocks/triggers.hpp"

namespace gpud::test {

/// Stores bytes, and records tasks instead of computing them.
class MockDevice final : public core::Device {
 public:
  static inline const core::Limits default_limits{
      .rates = {.flops = 1e10, .bytes = 1e10, .steps = 1e10}};

  core::Limits limits() const override { return default_limits; }

  std::optional<uint64_t> free_memory() const override { return room; }

  std::unique_ptr<core::Memory> allocate(uint64_t size) override {
    if (size > room) core::fail(core::ErrorKind::out_of_memory, "the mock is full");
    ++allocations;
    return std::make_unique<Bytes>(*this, size);
  }

  void write(core::Memory& memory, uint64_t offset, core::ConstBytes bytes) override {
    std::memcpy(Bytes::at(memory, offset, bytes.size), bytes.data, bytes.size);
  }

  void download(core::Memory& memory, uint64_t offset, core::MutableBytes bytes) override {
    std::memcpy(bytes.data, Bytes::at(memory, offset, bytes.size), bytes.size);
  }

  bool is_prepared(const core::Task& /*task*/) override { return false; }

  void run(const core::Task& task, std::span<core::Memory* const> /*memory*/) override {
    const int64_t count = task.shape()[0];
    if (count == trigger::device_lost)
      core::fail(core::ErrorKind::state_lost, "it fell off the bus");
    if (count == trigger::launch_lacks_memory)
      core::fail(core::ErrorKind::out_of_memory, "no room to launch");
    if (count == trigger::hang) std::this_thread::sleep_for(std::chrono::minutes(2));
    if (count == trigger::slow) std::this_thread::sleep_for(std::chrono::seconds(3));
    if (count == trigger::crash) raise(SIGKILL);
    tasks.push_back(task);
  }

  void pace() override {}
  void drain() override {}

  uint64_t room = UINT64_MAX;
  int allocations = 0;
  std::vector<core::Task> tasks;

 private:
  /// Grows as it is used, so that a test may allocate more than the host has.
  struct Bytes final : core::Memory {
    Bytes(MockDevice& owner, uint64_t bytes) : device(owner), size(bytes) { device.room -= size; }
    ~Bytes() override { device.room += size; }

    static std::byte* at(Memory& memory, uint64_t offset, size_t count) {
      std::vector<std::byte>& contents = static_cast<Bytes&>(memory).contents;
      contents.resize(std::max<size_t>(contents.size(), offset + count));
      return contents.data() + offset;
    }

    MockDevice& device;
    uint64_t size;
    std::vector<std::byte> contents;
  };
};

}  // namespace gpud::test
