#include "backends/cuda/device.hpp"

#include "backends/common/kernel_device.hpp"
#include "backends/cuda/compiler.hpp"
#include "backends/cuda/cublas_matmul.hpp"
#include "backends/cuda/graph.hpp"
#include "kernels/assembly/assembler.hpp"
#include "kernels/assembly/tiles.hpp"

namespace gpud::core::cuda {
namespace {

/// The device's primary context, which is the one that cuBLASLt expects.
class Context {
 public:
  explicit Context(CUdevice device) : device_(device) {
    check(cuDevicePrimaryCtxRetain(&handle_, device), "creating a context");
    enter();
  }
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context() { cuDevicePrimaryCtxRelease(device_); }

  /// Makes the context current on this thread. A failure shows in the call that follows.
  void enter() const { cuCtxSetCurrent(handle_); }

 private:
  CUdevice device_;
  CUcontext handle_ = nullptr;
};

kernels::Target target_of(CUdevice device) {
  const auto limit = [&](CUdevice_attribute which) {
    return static_cast<uint64_t>(attribute(device, which));
  };
  return {.api = kernels::Api::cuda,
          .max_group_size = limit(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
          .local_memory = limit(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK),
          .matrix_units = {Compiler(device).architecture(),
                           limit(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)}};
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

int arena_size(const kernels::Variant& variant) {
  return static_cast<int>(kernels::arena_size(variant.skeleton, variant.tile));
}

using Event = Owned<CUevent, cuEventDestroy>;

Event make_event(unsigned flags) {
  CUevent event = nullptr;
  check(cuEventCreate(&event, flags), "creating an event");
  return Event(event);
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
    limits.rates.effort = [of_our_kernel = limits.rates.effort](const Task& task) {
      Effort effort = of_our_kernel(task);
      // cuBLASLt pads much as our kernel does, but shares a long k among the multiprocessors.
      if (is_for_cublas(task) && info(task.operands[0].dtype).category == Category::floating)
        effort.idleness = 1;
      return effort;
    };
    for (const Workload workload : workloads) {
      // cuBLASLt has only slow kernels for 16-bit rows that start or end unaligned.
      if (workload.kind != Workload::Kind::attention && size_of(workload.dtype) == 2) {
        limits.tuning[workload] = {
            .alignment = Alignment::all_and_lengths,
            .uses_matrix_units = has_tensor_cores(compiler_.architecture(), workload.dtype)};
      }
    }
    return limits;
  }

  std::vector<Candidate> candidates(Workload workload) const override {
    if (workload.kind != Workload::Kind::attention) return {};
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
    if (is_for_cublas(task)) {
      const std::optional<bool> supported = cublas_.supports(MatmulProblem(task));
      if (!supported || *supported) return supported.has_value();
    }
    return KernelDevice::is_prepared(task);
  }

  std::shared_ptr<Compilation> compilation_for(const Task& task) override {
    if (is_for_cublas(task) && cublas_.supports(MatmulProblem(task)).value_or(true)) return nullptr;
    return KernelDevice::compilation_for(task);
  }

  void run(const Task& task, std::span<Memory* const> memory) override {
    context_.enter();
    if (is_for_cublas(task) &&
        cublas_.run(MatmulProblem(task),
                    {start_of(*memory[0]), start_of(*memory[1]), start_of(*memory[2])},
                    stream_.get())) {
      return;
    }
    KernelDevice::run(task, memory);
  }

  std::unique_ptr<Sequence> make_sequence(std::span<const BoundTask> tasks) override {
    context_.enter();
    auto graph = std::make_unique<Graph>(*this);
    graph->executable = capture(stream_.get(), [&] {
      for (const BoundTask& bound : tasks) {
        if (KernelDevice::is_prepared(bound.task))
          graph->kernels.push_back(dispatch_of(bound).kernel);
        run(bound.task, bound.memory);
      }
    });
    return graph;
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

  double time(const std::function<void()>& queue) override {
    context_.enter();
    const Event start = make_event(CU_EVENT_DEFAULT);
    const Event end = make_event(CU_EVENT_DEFAULT);
    check(cuEventRecord(start.get(), stream_.get()), "timing");
    queue();
    check(cuEventRecord(end.get(), stream_.get()), "timing");
    finish();
    float milliseconds = 0;
    check(cuEventElapsedTime(&milliseconds, start.get(), end.get()), "timing");
    return milliseconds / 1e3;
  }

  std::string kernel_name(const Task& task) override {
    if (is_for_cublas(task) && cublas_.supports(MatmulProblem(task)).value_or(true))
      return "cuBLASLt";
    return KernelDevice::kernel_name(task);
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
  struct Allocation final : Memory {
    Allocation(const Context& owner, uint64_t size) : context(owner), bytes(size) {}
    ~Allocation() override { context.enter(); }

    const Context& context;
    DeviceBytes bytes;
  };

  struct Module final : Kernel {
    explicit Module(const Context& owner) : context(owner) {}
    ~Module() override { context.enter(); }

    std::string image() const override { return code; }

    uint64_t attribute(CUfunction_attribute which) const {
      int value = 0;
      check(cuFuncGetAttribute(&value, which, function), "loading a kernel");
      return value;
    }

    const Context& context;
    std::string code;
    Owned<CUmodule, cuModuleUnload> handle;
    CUfunction function = nullptr;
  };

  struct Graph final : Sequence {
    explicit Graph(CudaDevice& owner) : device(owner) {}
    ~Graph() override {
      device.context_.enter();
      cuStreamSynchronize(device.stream_.get());  // its kernels may be about to go
    }

    bool rebind(size_t /*index*/, const BoundTask& /*task*/) override { return false; }

    void run() override {
      device.context_.enter();
      check(cuGraphLaunch(executable.get(), device.stream_.get()), "launching a graph");
    }

    CudaDevice& device;
    std::vector<std::shared_ptr<Kernel>> kernels;
    ExecutableGraph executable;
  };

  static bool is_for_cublas(const Task& task) {
    const auto* matmul = std::get_if<Matmul>(&task.kind);
    return matmul != nullptr && !matmul->is_portable;
  }

  Build inspect(const SourceFile& file, const kernels::Variant* variant) override {
    return compiler_.inspect(file, variant);
  }

  static CUdeviceptr start_of(Memory& memory) {
    return static_cast<Allocation&>(memory).bytes.start();
  }

  std::unique_ptr<Kernel> compile(const std::string& source,
                                  const kernels::Variant& variant) override {
    return restore(compiler_.compile(source, variant), variant);
  }

  std::unique_ptr<Kernel> restore(const std::string& image,
                                  const kernels::Variant& variant) override {
    context_.enter();
    auto kernel = std::make_unique<Module>(context_);
    kernel->code = image;
    CUmodule handle = nullptr;
    check(cuModuleLoadData(&handle, kernel->code.data()), "loading a kernel");
    kernel->handle.reset(handle);
    check(cuModuleGetFunction(&kernel->function, handle, kernels::entry_point), "loading a kernel");
    if (const int size = arena_size(variant); size > 0) {
      check(cuFuncSetAttribute(kernel->function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                               size),
            "loading a kernel");
    }
    kernel->max_group_size =
        group_limit(variant, kernel->attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
                    kernel->attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES));
    return kernel;
  }

  void launch(Kernel& kernel, const kernels::Launch& launch,
              std::span<Memory* const> memory) override {
    std::array<CUdeviceptr, max_task_operands> bindings{};
    std::array<void*, max_task_operands + 1> arguments{};
    for (size_t i = 0; i < memory.size(); ++i) {
      bindings[i] = start_of(*memory[i]) + launch.bindings[i].begin;
      arguments[i] = &bindings[i];
    }
    arguments[memory.size()] = const_cast<int32_t*>(launch.parameters.data());
    check(cuLaunchKernel(static_cast<Module&>(kernel).function, launch.groups[0], launch.groups[1],
                         1, launch.variant.group_size, 1, 1, arena_size(launch.variant),
                         stream_.get(), arguments.data(), nullptr),
          "launching a kernel");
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
