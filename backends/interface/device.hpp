#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <numeric>
#include <optional>
#include <span>

#include "backends/interface/compilation.hpp"
#include "backends/interface/rates.hpp"
#include "backends/interface/tuning.hpp"
#include "protocol/wire/build.hpp"

namespace gpud::core {

/// What a graph must know of a device, to make tasks that it can run.
struct Limits {
  /// The most bytes that one operand of a task may span, as binding_of() counts them.
  uint64_t max_binding = UINT64_MAX;

  /// The most stored operands of one task. It is at least 4.
  size_t max_operands = max_task_operands;

  /// Whether a Matmul whose Candidate has Alignment::none may have an `after`.
  bool folds_epilogues = false;

  /// Without Attention tasks, attention is two products and a softmax.
  bool has_attention = false;

  /// Without tiled Windows, a convolution with many channels is a Matmul with a copy of its
  /// windows.
  bool has_window_tiles = false;

  /// Without Picks in order, a scatter first has to find which of its indices are equal.
  bool picks_in_order = false;

  /// Multiprocessors or compute units, which work is spread over.
  int64_t cores = 1;

  /// Without Matvec tasks, a product with a vector is a Matmul.
  bool has_matvec = false;

  /// The longest staged vector; 0 if there may be none.
  int64_t max_staged = 0;

  /// The longest that is staged as 8-bit blocks, in a fast BlockProduct.
  int64_t max_rounded = 0;

  size_t max_siblings = 0;

  /// A task of up to so many elements would sooner work out a broadcast input again for each than
  /// wait for a launch that stores it.
  int64_t most_recomputed = 4096;

  /// The longest last axis of a Map with folds; 0 if there may be none.
  int64_t max_row = 0;

  /// The longest chunk that a Rank sorts, and the most runs that it merges into one.
  int64_t max_sorted = 1 << 18;
  int64_t max_merged = 256;

  /// The longest k of one Matmul, Matvec or BlockProduct.
  int64_t max_depth = INT64_MAX;

  /// Matmul operands of other dtypes are converted to their accumulator type first.
  DTypeSet matmul_dtypes = DTypeSet::all();

  /// Except 16-bit floats in a thin product: A has at most so many rows, both factors run along k,
  /// and C is f32.
  static constexpr int64_t most_thin_rows = 8;

  Tuning tuning;

  /// Products of these dtypes get the portable kernel, since a faster one gave wrong results. For
  /// quantized weights that is the exact one.
  DTypeSet portable_dtypes;

  Rates rates;
};

/// All but `cached` count from when the device was opened.
struct DeviceCounts {
  uint64_t compiled = 0;    // kernels
  uint64_t cached = 0;      // kernels in memory now
  uint64_t waits = 0;       // times that the host has waited for all queued work
  uint64_t recordings = 0;  // calls of Device::record()
};

/// One allocation. Destroy it only when no queued work uses it, and before its device.
class Memory {
 public:
  virtual ~Memory() = default;

  /// Unlike its address, this is never given to a later allocation of the device.
  const uint64_t serial = next_serial_++;

 private:
  static inline std::atomic<uint64_t> next_serial_ = 0;
};

/// A task, and the allocation of each of its stored operands.
struct BoundTask {
  Task task;
  std::vector<Memory*> memory;

  /// False if it touches nothing that is written, and writes nothing that is touched, by the tasks
  /// since the last one that waits. It may then run beside them.
  bool waits = true;
};

/// Launches that are queued together, again and again. They follow all earlier work, and all later
/// work follows them. It may be destroyed at any time before its device, and that does not wait.
class Sequence {
 public:
  virtual ~Sequence() = default;

  /// From the next run on, launch `index` is this task, which differs from the recorded one only in
  /// memory, offsets, strides, extents and constants. False, with nothing changed, if that takes
  /// recording again. It neither compiles nor waits, and runs that are already queued are not
  /// affected.
  virtual bool rebind(size_t index, const BoundTask& task) = 0;

  /// A launch whose memory has been freed must be rebound first.
  virtual void run() = 0;
};

/// One device, as a queue that runs work in order. It is used by one thread at a time, though not
/// always the same one. Methods throw Error; after `state_lost` the device is useless.
class Device {
 public:
  virtual ~Device() = default;

  virtual Limits limits() const = 0;
  virtual DeviceCounts counts() const { return counts_; }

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
  void read(Memory& memory, uint64_t offset, MutableBytes bytes) {
    count_wait();
    download(memory, offset, bytes);
  }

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

  /// Runs none of the tasks, which are all prepared. There is at least one. It does not wait.
  std::unique_ptr<Sequence> record(std::span<const BoundTask> tasks) {
    ++counts_.recordings;
    return make_sequence(tasks);
  }

  /// Starts what is queued, and waits for what the previous call started. This bounds the work in
  /// flight without letting the device run dry.
  virtual void pace() = 0;

  /// Waits for all queued work.
  void finish() {
    count_wait();
    drain();
  }

  /// Waits for the tasks that `queue` runs, and gives the seconds that they took by the host's
  /// clock.
  double time_on_host(const std::function<void()>& queue);

  /// Runs prepared tasks back to back, as a recording would, waits, and gives each one's seconds by
  /// the device's own clock, or else by the host's.
  virtual std::vector<double> time_each(std::span<const BoundTask> tasks);

  /// Likewise for all of them, so that the cost of reading the clock may count only once.
  virtual double time_all(std::span<const BoundTask> tasks) {
    const std::vector<double> seconds = time_each(tasks);
    return std::accumulate(seconds.begin(), seconds.end(), 0.0);
  }

  /// What runs the task, for a profile: such as "cuBLASLt", "rows" or "matmul wgmma
  /// 128x256x64/256".
  virtual std::string kernel_name(const Task& /*task*/) { return {}; }

  /// Starts nothing. `entry` names one of the file's kernels, and may be empty if it has only one.
  virtual std::shared_ptr<UserCompilation> user_compilation(const SourceFile& /*file*/,
                                                            const std::string& /*entry*/) {
    refuse_to_build();
  }

  // These only compile. A source that is rejected is a Build that did not succeed.
  virtual Build build(const SourceFile& /*file*/) { refuse_to_build(); }
  virtual std::vector<Build> build_kernels(std::span<const Task> /*tasks*/) { refuse_to_build(); }

 protected:
  /// For a method that waits for all queued work other than through read() or finish().
  void count_wait() { ++counts_.waits; }

 private:
  // What read(), record() and finish() do, besides counting.
  virtual void download(Memory& memory, uint64_t offset, MutableBytes bytes) = 0;
  virtual std::unique_ptr<Sequence> make_sequence(std::span<const BoundTask> tasks);
  virtual void drain() = 0;

  [[noreturn]] static void refuse_to_build() {
    fail(ErrorKind::unsupported,
         "the CPU backend compiles no kernels; choose a cuda, opencl or vulkan device");
  }

  DeviceCounts counts_;
};

inline double Device::time_on_host(const std::function<void()>& queue) {
  finish();
  const auto start = std::chrono::steady_clock::now();
  queue();
  finish();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

inline std::vector<double> Device::time_each(std::span<const BoundTask> tasks) {
  std::vector<double> seconds;
  for (const BoundTask& bound : tasks)
    seconds.push_back(time_on_host([&] { run(bound.task, bound.memory); }));
  return seconds;
}

inline std::unique_ptr<Sequence> Device::make_sequence(std::span<const BoundTask> tasks) {
  struct OneByOne final : Sequence {
    OneByOne(Device& owner, std::span<const BoundTask> list)
        : device(owner), tasks(list.begin(), list.end()) {}

    bool rebind(size_t index, const BoundTask& task) override {
      tasks.at(index) = task;
      return true;
    }

    void run() override {
      for (const BoundTask& bound : tasks) device.run(bound.task, bound.memory);
    }

    Device& device;
    std::vector<BoundTask> tasks;
  };
  return std::make_unique<OneByOne>(*this, tasks);
}

}  // namespace gpud::core
