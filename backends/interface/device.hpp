#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "backends/interface/compilation.hpp"
#include "backends/interface/rates.hpp"
#include "backends/interface/tuning.hpp"
#include "protocol/wire/build.hpp"

namespace gpud::core {

/// What the planner must know to cut work into tasks for a device.
struct Limits {
  /// The most bytes that one operand of a task may span, as binding_of() counts them.
  uint64_t max_binding = UINT64_MAX;

  /// The most stored operands of one task. It is at least 4.
  size_t max_operands = max_task_operands;

  /// Whether a matmul task may have an epilogue.
  bool folds_epilogues = false;

  /// The longest last axis of a Map with folds; 0 if there may be none.
  int64_t max_row = 0;

  /// The longest k of one matmul task.
  int64_t max_depth = INT64_MAX;

  /// Matmul operands of other dtypes are converted to their accumulator type first.
  DTypeSet matmul_dtypes = DTypeSet::all();

  /// Except 16-bit floats in a thin product: A has at most so many rows, both factors run along k,
  /// and C is f32.
  static constexpr int64_t most_thin_rows = 8;

  Tuning tuning;

  /// Products of these dtypes get the portable kernel, since a faster one gave wrong results.
  DTypeSet portable_dtypes;

  Rates rates;
};

struct KernelCounts {
  uint64_t compiled = 0;  // since the device was opened
  uint64_t cached = 0;    // in memory now
};

/// One allocation. Destroy it only when no queued work uses it, and before its device.
class Memory {
 public:
  virtual ~Memory() = default;
};

/// A task, and the allocation of each of its stored operands.
struct BoundTask {
  Task task;
  std::vector<Memory*> memory;
};

/// Tasks that are queued together, again and again. It may be destroyed at any time before its
/// device.
class Sequence {
 public:
  virtual ~Sequence() = default;

  /// The tasks' memory must still exist.
  virtual void run() = 0;
};

/// One device, as a queue that runs work in order. It is used by one thread at a time, though not
/// always the same one. Methods throw Error; after `state_lost` the device is useless.
class Device {
 public:
  virtual ~Device() = default;

  virtual Limits limits() const = 0;
  virtual KernelCounts kernel_counts() const { return {}; }

  /// The kernels to choose among. Nothing says yet that they work on this device.
  virtual std::vector<Candidate> candidates(Workload /*workload*/) const { return {}; }

  /// The bytes that the driver could still give, with other programs counted. Nothing if it does
  /// not say. It neither throws nor waits for queued work.
  virtual std::optional<uint64_t> free_memory() const { return std::nullopt; }

  /// `size` is a multiple of binding_alignment. The contents are arbitrary.
  virtual std::unique_ptr<Memory> allocate(uint64_t size) = 0;

  /// Queues a copy of at most max_payload_size bytes. `bytes` may be reused on return.
  virtual void write(Memory& memory, uint64_t offset, ConstBytes bytes) = 0;

  /// Waits for earlier work, then copies at most max_payload_size bytes.
  virtual void read(Memory& memory, uint64_t offset, MutableBytes bytes) = 0;

  /// False if run() would have to compile or load a kernel first.
  virtual bool is_prepared(const Task& task) = 0;

  /// What run() would have to compile first, or null. While the caller keeps it, run() uses its
  /// result. Once it is done, ask again: the driver may have allowed the kernel too little.
  virtual std::shared_ptr<Compilation> compilation_for(const Task& /*task*/) { return nullptr; }

  /// Calls `work`, in which run() throws CompilationNeeded rather than compile.
  virtual void without_compiling(const std::function<void()>& work) { work(); }

  /// Launches another process's kernel once, on nothing, and stores it. See Compilation.
  virtual void rehearse(const std::string& /*request*/) { refuse_to_build(); }

  /// Queues a task that keeps to limits(). `memory` holds each stored operand's allocation.
  virtual void run(const Task& task, std::span<Memory* const> memory) = 0;

  /// Runs none of the tasks, which are all prepared. There is at least one.
  virtual std::unique_ptr<Sequence> record(std::vector<BoundTask> tasks);

  /// Starts what is queued, and waits for what the previous call started. This bounds the work in
  /// flight without letting the device run dry.
  virtual void pace() = 0;

  /// Waits for all queued work.
  virtual void finish() = 0;

  /// Waits for the tasks that `queue` runs, and gives the seconds that they took by the device's
  /// own clock, or else by the host's.
  virtual double time(const std::function<void()>& queue);

  // These only compile. A source that is rejected is a Build that did not succeed.
  virtual Build build(const SourceFile& /*file*/) { refuse_to_build(); }
  virtual std::vector<Build> build_kernels(std::span<const Task> /*tasks*/) { refuse_to_build(); }

 private:
  [[noreturn]] static void refuse_to_build() {
    fail(ErrorKind::unsupported,
         "the CPU backend compiles no kernels; choose a cuda, opencl or vulkan device");
  }
};

inline double Device::time(const std::function<void()>& queue) {
  finish();
  const auto start = std::chrono::steady_clock::now();
  queue();
  finish();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

inline std::unique_ptr<Sequence> Device::record(std::vector<BoundTask> tasks) {
  struct OneByOne final : Sequence {
    OneByOne(Device& owner, std::vector<BoundTask> list) : device(owner), tasks(std::move(list)) {}

    void run() override {
      for (const auto& [task, memory] : tasks) device.run(task, memory);
    }

    Device& device;
    std::vector<BoundTask> tasks;
  };
  return std::make_unique<OneByOne>(*this, std::move(tasks));
}

}  // namespace gpud::core
