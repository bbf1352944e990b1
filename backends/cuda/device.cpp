#include "backends/cuda/device.hpp"

#include "backends/cuda/compiler.hpp"
#include "backends/cuda/recording.hpp"
#include "backends/cuda/user_code.hpp"
#include "kernels/assembly/assembler.hpp"

namespace gpud::core::cuda {
namespace {

kernels::Target target_of(CUdevice device) {
  const auto limit = [&](CUdevice_attribute which) {
    return static_cast<uint64_t>(attribute(device, which));
  };
  const int architecture = Compiler(device).architecture();
  return {
      .api = kernels::Api::cuda,
      .max_group_size = limit(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
      .local_memory = limit(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK),
      .matrix_units = {architecture, limit(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)},
      .subgroups = kernels::Subgroups::warps(architecture),
      .cores = attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)};
}

DeviceClass class_of(CUdevice device) {
  const auto figure = [&](CUdevice_attribute which) {
    return static_cast<double>(attribute(device, which));
  };
  const double cores = figure(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  const double cycles = 1e3 * figure(CU_DEVICE_ATTRIBUTE_CLOCK_RATE) * cores;
  // Each multiprocessor does up to 128 fused multiply-adds a cycle, and is fed a few bytes.
  return {.flops = 256 * cycles,
          .bytes = 4 * cycles,
          .steps = 64 * cycles,
          .f64_slowdown = figure(CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO),
          .threads = cycles,
          .cores = cores};
}

class CudaDevice final : public KernelDevice {
 public:
  CudaDevice(CUdevice device, KernelStore& store)
      : KernelDevice(target_of(device), store),
        device_(device),
        compiler_(device),
        context_(device) {
    CUstream stream = nullptr;
    check(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING), "creating a stream");
    stream_.reset(stream);
    for (Event& marker : markers_) marker = make_event(CU_EVENT_DISABLE_TIMING);
  }

  ~CudaDevice() override {
    context_.enter();
    drop_kernels();
  }

  Limits limits() const override {
    Limits limits = typical_limits(class_of(device_), target());
    limits.rates.effort = [of_our_kernel = limits.rates.effort,
                           architecture = compiler_.architecture()](const Task& task) {
      Effort effort = of_our_kernel(task);
      // cuBLASLt pads much as our kernel does, but shares a long k among the multiprocessors.
      if (is_for_cublas(task)) {
        effort.idleness = 1;
        if (has_tensor_cores(architecture, task.operands[1].dtype))
          effort.speedup = matrix_unit_speedup;
      }
      return effort;
    };
    for (const Workload workload : workloads) {
      // cuBLASLt has only slow kernels for 16-bit rows that start or end unaligned.
      if (workload.is_matmul() && size_of(workload.dtype) == 2) {
        limits.tuning[workload] = {
            .alignment = Alignment::all_and_lengths,
            .uses_matrix_units = has_tensor_cores(compiler_.architecture(), workload.dtype)};
      }
    }
    return limits;
  }

  std::vector<Candidate> candidates(Workload workload) const override {
    if (workload.is_matmul()) return {};
    return KernelDevice::candidates(workload);
  }

  std::optional<uint64_t> free_memory() const override {
    context_.enter();
    size_t free = 0;
    size_t total = 0;
    if (cuMemGetInfo(&free, &total) != CUDA_SUCCESS) return std::nullopt;
    return free;
  }

  std::unique_ptr<Memory> allocate(uint64_t size) override {
    context_.enter();
    return std::make_unique<Allocation>(context_, size);
  }

  // The driver stages pageable memory through pinned memory of its own, and returns once it has.
  void write(Memory& memory, uint64_t offset, ConstBytes bytes) override {
    context_.enter();
    check(cuMemcpyHtoDAsync(start_of(memory) + offset, bytes.data, bytes.size, stream_.get()),
          "writing to the device");
  }

  void download(Memory& memory, uint64_t offset, MutableBytes bytes) override {
    context_.enter();
    check(cuMemcpyDtoHAsync(bytes.data, start_of(memory) + offset, bytes.size, stream_.get()),
          "reading from the device");
    drain();
  }

  bool is_prepared(const Task& task) override {
    return cublas_.may_take(task) ? cublas_.known_algorithm(task).has_value()
                                  : KernelDevice::is_prepared(task);
  }

  std::shared_ptr<Compilation> compilation_for(const Task& task) override {
    return cublas_.may_take(task) ? nullptr : KernelDevice::compilation_for(task);
  }

  void run(const Task& task, std::span<Memory* const> memory) override {
    context_.enter();
    if (!cublas_.run(task, memory, stream_.get())) KernelDevice::run(task, memory);
  }

  std::unique_ptr<Sequence> make_sequence(std::span<const BoundTask> tasks) override {
    context_.enter();
    return std::make_unique<Recording>(as_owner(), tasks);
  }

  void pace() override {
    context_.enter();
    check(cuEventRecord(markers_[0].get(), stream_.get()), "queueing a marker");
    check(cuEventSynchronize(markers_[1].get()), "waiting for the device");
    std::swap(markers_[0], markers_[1]);
  }

  void drain() override {
    context_.enter();
    check(cuStreamSynchronize(stream_.get()), "waiting for the device");
  }

  std::vector<double> time_each(std::span<const BoundTask> tasks) override {
    return intervals_of(tasks, tasks.size());
  }

  double time_all(std::span<const BoundTask> tasks) override { return intervals_of(tasks, 1)[0]; }

  std::string kernel_name(const Task& task) override {
    return cublas_.may_take(task) ? "cuBLASLt" : KernelDevice::kernel_name(task);
  }

  std::vector<Build> build_kernels(std::span<const Task> tasks) override {
    std::vector<Build> builds = KernelDevice::build_kernels(tasks);
    if (std::ranges::any_of(tasks, is_for_cublas)) {
      builds[0].log.insert(
          0, "cuBLASLt runs the matrix product where it can, and gpud's kernel otherwise.\n");
    }
    return builds;
  }

 private:
  Recording::Owner as_owner() { return {*this, context_, cublas_, stream_.get()}; }

  std::vector<double> intervals_of(std::span<const BoundTask> tasks, size_t count) {
    context_.enter();
    std::vector<Event> ticks;
    while (ticks.size() <= count) ticks.push_back(make_event(CU_EVENT_DEFAULT));
    Recording recording(as_owner(), tasks, ticks);
    recording.run();
    finish();
    std::vector<double> seconds(count);
    for (size_t i = 0; i < count; ++i) seconds[i] = seconds_between(ticks[i], ticks[i + 1]);
    return seconds;
  }

  Build inspect(const SourceFile& file, const kernels::Variant* variant) override {
    return compiler_.inspect(file, variant);
  }

  std::unique_ptr<Kernel> compile(const std::string& source,
                                  const kernels::Variant& variant) override {
    return restore(compiler_.compile(source, variant), variant);
  }

  std::unique_ptr<Kernel> restore(const std::string& image,
                                  const kernels::Variant& variant) override {
    auto kernel =
        std::make_unique<Module>(context_, image, kernels::entry_point, arena_size(variant));
    kernel->max_group_size =
        group_limit(variant, kernel->attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
                    kernel->attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES));
    return kernel;
  }

  std::shared_ptr<UserCode> compile_user(const SourceFile& file,
                                         const std::string& entry) override {
    return compile_user_code(compiler_, context_, device_, file, entry);
  }

  std::unique_ptr<Kernel> load_user(const kernels::Variant& variant) override {
    const auto& code = static_cast<const CudaCode&>(*variant.user.code);
    return std::make_unique<Module>(context_, code.image, code.symbol.c_str(), arena_size(variant));
  }

  void launch(Kernel& kernel, const kernels::Launch& launch,
              std::span<Memory* const> memory) override {
    KernelCall(kernel, launch, memory).queue(stream_.get());
  }

  CUdevice device_;
  Compiler compiler_;
  Context context_;
  Owned<CUstream, cuStreamDestroy> stream_;
  std::array<Event, 2> markers_;
  CublasMatmul cublas_;
};

}  // namespace

std::unique_ptr<Device> open_device(CUdevice device, KernelStore& store) {
  return std::make_unique<CudaDevice>(device, store);
}

}  // namespace gpud::core::cuda
