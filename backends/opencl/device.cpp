#include "backends/opencl/device.hpp"

#include "backends/common/kernel_device.hpp"
#include "backends/opencl/compiler.hpp"
#include "backends/opencl/memory_gauge.hpp"
#include "backends/opencl/user_arguments.hpp"
#include "backends/opencl/user_code.hpp"
#include "kernels/assembly/assembler.hpp"

namespace gpud::core::opencl {
namespace {

void check_as(ErrorKind kind, cl_int status, const char* doing) {
  if (status != CL_SUCCESS) fail(kind, "OpenCL failed while ", doing, ": error ", status);
}

/// A wait that fails means that earlier work, anyone's, may not have run.
void check_wait(cl_int status, const char* doing) {
  check_as(ErrorKind::state_lost, status, doing);
}

cl::Context context_for(const cl::Device& device) {
  cl_int status = CL_SUCCESS;
  cl::Context context(device, nullptr, nullptr, nullptr, &status);
  check(status, "creating a context");
  return context;
}

struct Grid {
  cl::NDRange threads;
  cl::NDRange group;
};

Grid grid_of(const kernels::Launch& launch) {
  const Axes group = launch.variant.group();
  const auto x = static_cast<size_t>(group[0]);
  const auto y = static_cast<size_t>(group[1]);
  const auto z = static_cast<size_t>(group[2]);
  const kernels::Groups& groups = launch.groups;
  if (groups[2] * z == 1) return {{groups[0] * x, groups[1] * y}, {x, y}};
  return {{groups[0] * x, groups[1] * y, groups[2] * z}, {x, y, z}};
}

double seconds_of(const cl::Event& launch) {
  cl_ulong start = 0;
  cl_ulong end = 0;
  check(launch.getProfilingInfo(CL_PROFILING_COMMAND_START, &start), "timing");
  check(launch.getProfilingInfo(CL_PROFILING_COMMAND_END, &end), "timing");
  return static_cast<double>(end - start) / 1e9;
}

class OpenClDevice final : public KernelDevice {
 public:
  OpenClDevice(const cl::Device& device, const kernels::Target& target, const Limits& limits,
               KernelStore& store)
      : KernelDevice(target, store),
        device_(device),
        limits_(limits),
        memory_gauge_(memory_gauge_of(device)),
        context_(context_for(device)),
        compiler_(context_, device),
        queue_(make_queue(0)) {
    unwritten_.reserve(64 * kibibyte);
  }

  ~OpenClDevice() override { queue_.finish(); }

  Limits limits() const override { return limits_; }

  std::optional<uint64_t> free_memory() const override { return memory_gauge_(); }

  std::unique_ptr<Memory> allocate(uint64_t size) override {
    auto memory = std::make_unique<Buffer>();
    cl_int status = CL_SUCCESS;
    memory->handle = cl::Buffer(context_, CL_MEM_READ_WRITE, size, nullptr, &status);
    check(status, "allocating memory");
    claim(memory->handle);
    return memory;
  }

  void write(Memory& memory, uint64_t offset, ConstBytes bytes) override {
    // Copying a small write is quicker than waiting for it.
    const bool waits = bytes.size > unwritten_.capacity() - unwritten_.size();
    if (waits) {
      count_wait();
    } else {
      bytes.data = &*unwritten_.insert(unwritten_.end(), bytes.data, bytes.data + bytes.size);
    }
    check_transfer(queue_.enqueueWriteBuffer(handle_of(memory), waits ? CL_TRUE : CL_FALSE, offset,
                                             bytes.size, bytes.data),
                   "writing to the device");
  }

  void download(Memory& memory, uint64_t offset, MutableBytes bytes) override {
    check_transfer(
        queue_.enqueueReadBuffer(handle_of(memory), CL_TRUE, offset, bytes.size, bytes.data),
        "reading from the device");
    unwritten_.clear();
  }

  std::unique_ptr<Sequence> make_sequence(std::span<const BoundTask> tasks) override {
    auto sequence = std::make_unique<Presets>(*this);
    for (const BoundTask& task : tasks) sequence->presets.emplace_back().set(dispatch_of(task));
    return sequence;
  }

  void pace() override {
    cl::Event marker;
    if (queue_.enqueueMarker(&marker) != CL_SUCCESS) {
      finish();  // which needs no memory
      return;
    }
    check_wait(queue_.flush(), "starting work");
    std::swap(marker, last_marker_);
    if (marker.get()) check_wait(marker.wait(), "waiting for the device");
  }

  void drain() override {
    check_wait(queue_.finish(), "waiting for the device");
    unwritten_.clear();
  }

  std::vector<double> time_each(std::span<const BoundTask> tasks) override {
    const std::unique_ptr<Sequence> sequence = make_sequence(tasks);
    std::vector<double> seconds;
    for (const cl::Event& launch : profile([&] { sequence->run(); }))
      seconds.push_back(seconds_of(launch));
    return seconds;
  }

 private:
  /// While it lives, launches go to the profiling queue, and leave their events in a list.
  struct Profiling {
    Profiling(OpenClDevice& owner, std::vector<cl::Event>& launches) : device(owner) {
      std::swap(device.queue_, device.profiling_queue_);
      device.profiled_ = &launches;
    }
    ~Profiling() {
      device.queue_.finish();
      std::swap(device.queue_, device.profiling_queue_);
      device.profiled_ = nullptr;
    }

    OpenClDevice& device;
  };

  struct Buffer final : Memory {
    cl::Buffer handle;
  };

  struct Program final : Kernel {
    std::string image() const override { return Compiler::image_of(program); }

    cl::Program program;
    cl::Kernel handle;
  };

  /// A kernel object of its own, with its arguments set. A launch takes a copy of those. A user's
  /// kernel gets its arguments at each launch, since sub-buffers would keep freed memory.
  struct Preset {
    void set(const Dispatch& dispatch) {
      if (dispatch.launch.variant.is_users()) {
        users = std::make_unique<Dispatch>(dispatch);
        return;
      }
      if (dispatch.kernel != kernel)
        handle = kernel_of(static_cast<Program&>(*dispatch.kernel).program);
      kernel = dispatch.kernel;
      set_arguments(handle, dispatch.launch, dispatch.memory);
      grid = grid_of(dispatch.launch);
    }

    std::shared_ptr<Kernel> kernel;
    cl::Kernel handle;
    Grid grid;
    std::unique_ptr<Dispatch> users;  // instead of the others
  };

  /// OpenCL has nothing to record into.
  struct Presets final : Sequence {
    explicit Presets(OpenClDevice& owner) : device(owner) {}

    bool rebind(size_t index, const BoundTask& task) override {
      const std::optional<Dispatch> dispatch = device.find_dispatch(task);
      if (dispatch) presets.at(index).set(*dispatch);
      return dispatch.has_value();
    }

    void run() override {
      for (const Preset& preset : presets) {
        if (preset.users) {
          device.launch(*preset.users->kernel, preset.users->launch, preset.users->memory);
        } else {
          device.enqueue(preset.handle, preset.grid);
        }
      }
    }

    OpenClDevice& device;
    std::vector<Preset> presets;
  };

  /// Waits for the launches that `queue` makes, and gives their events. Profiling slows launches,
  /// so it has a queue of its own.
  std::vector<cl::Event> profile(const std::function<void()>& queue) {
    finish();
    if (!profiling_queue_.get()) profiling_queue_ = make_queue(CL_QUEUE_PROFILING_ENABLE);
    std::vector<cl::Event> launches;
    const Profiling profiling(*this, launches);
    queue();
    finish();
    return launches;
  }

  cl::CommandQueue make_queue(cl_command_queue_properties properties) const {
    cl_int status = CL_SUCCESS;
    cl::CommandQueue queue(context_, device_, properties, &status);
    check(status, "creating a queue");
    return queue;
  }

  /// Drivers also say that memory ran out when earlier work has failed, and then this throws.
  void require_earlier_work() {
    cl::Event marker;
    if (queue_.enqueueMarker(&marker) == CL_SUCCESS)
      check_wait(marker.wait(), "waiting for the device");
    finish();
  }

  void check_transfer(cl_int status, const char* doing) {
    if (!is_out_of_memory(status)) {
      check_wait(status, doing);
      return;
    }
    require_earlier_work();
    check(status, doing);
  }

  /// Drivers find a buffer's memory at its first use; this makes them fail now rather than in the
  /// middle of an op. It has a queue of its own, since rusticl fails all that follows a failure.
  void claim(const cl::Buffer& buffer) {
    if (!claiming_queue_.get()) claiming_queue_ = make_queue(0);
    const std::byte zero{};
    cl_int status = claiming_queue_.enqueueWriteBuffer(buffer, CL_TRUE, 0, 1, &zero);
    if (status == CL_SUCCESS) status = claiming_queue_.finish();
    if (status == CL_SUCCESS) return;
    claiming_queue_ = cl::CommandQueue();
    require_earlier_work();
    check_as(ErrorKind::out_of_memory, status, "allocating memory");
  }

  static const cl::Buffer& handle_of(Memory& memory) { return static_cast<Buffer&>(memory).handle; }

  std::unique_ptr<Kernel> compile(const std::string& source,
                                  const kernels::Variant& variant) override {
    return load(compiler_.compile(source, variant), variant);
  }

  std::unique_ptr<Kernel> restore(const std::string& image,
                                  const kernels::Variant& variant) override {
    return load(compiler_.restore(image, variant), variant);
  }

  Build inspect(const SourceFile& file, const kernels::Variant* variant) override {
    return compiler_.inspect(file, variant);
  }

  std::unique_ptr<Kernel> load(const cl::Program& program, const kernels::Variant& variant) const {
    auto kernel = std::make_unique<Program>();
    kernel->program = program;
    kernel->handle = kernel_of(program);
    size_t max_threads = 0;
    cl_ulong local_memory = 0;
    check(kernel->handle.getWorkGroupInfo(device_, CL_KERNEL_WORK_GROUP_SIZE, &max_threads),
          "querying a kernel");
    check(kernel->handle.getWorkGroupInfo(device_, CL_KERNEL_LOCAL_MEM_SIZE, &local_memory),
          "querying a kernel");
    // NVIDIA's driver says 256 of every kernel, and runs any group that has its registers.
    if (compiler_.bounds_registers(variant)) max_threads = variant.group_size;
    kernel->max_group_size = group_limit(variant, max_threads, local_memory);
    return kernel;
  }

  std::shared_ptr<UserCode> compile_user(const SourceFile& file,
                                         const std::string& entry) override {
    return compile_user_code(compiler_, device_, file, entry);
  }

  std::unique_ptr<Kernel> load_user(const kernels::Variant& variant) override {
    const auto& code = static_cast<const OpenClCode&>(*variant.user.code);
    auto kernel = std::make_unique<Program>();
    kernel->program = code.program;
    kernel->handle = kernel_of(code.program, code.signature.name.c_str());
    return kernel;
  }

  static cl::Kernel kernel_of(const cl::Program& program, const char* name = kernels::entry_point) {
    cl_int status = CL_SUCCESS;
    cl::Kernel handle(program, name, &status);
    check(status, "creating a kernel");
    return handle;
  }

  void launch(Kernel& kernel, const kernels::Launch& launch,
              std::span<Memory* const> memory) override {
    cl::Kernel& handle = static_cast<Program&>(kernel).handle;
    if (launch.variant.is_users()) {
      launch_users(handle, launch, memory);
      return;
    }
    set_arguments(handle, launch, memory);
    enqueue(handle, grid_of(launch));
  }

  void launch_users(cl::Kernel& handle, const kernels::Launch& launch,
                    std::span<Memory* const> memory) {
    std::vector<cl::Buffer> allocations;
    for (Memory* allocation : memory) allocations.push_back(handle_of(*allocation));
    const UserArguments arguments(queue_, launch, std::move(allocations));
    arguments.set_in(handle);
    enqueue(handle, grid_of(launch));
    arguments.queue_copies_back();
  }

  static void set_arguments(cl::Kernel& handle, const kernels::Launch& launch,
                            std::span<Memory* const> memory) {
    std::vector<int32_t> block = launch.parameters;
    cl_uint slot = 0;
    for (; slot < memory.size(); ++slot) {
      block.push_back(static_cast<int32_t>(launch.bindings[slot].begin / binding_alignment));
      check(handle.setArg(slot, handle_of(*memory[slot])), "binding a buffer");
    }
    check(handle.setArg(slot, block.size() * sizeof(int32_t), block.data()), "setting parameters");
  }

  void enqueue(const cl::Kernel& handle, const Grid& grid) {
    const cl_int status =
        queue_.enqueueNDRangeKernel(handle, cl::NullRange, grid.threads, grid.group, nullptr,
                                    profiled_ ? &profiled_->emplace_back() : nullptr);
    if (is_out_of_memory(status)) require_earlier_work();
    check(status, "launching a kernel");
  }

  cl::Device device_;
  Limits limits_;
  MemoryGauge memory_gauge_;
  cl::Context context_;
  Compiler compiler_;
  cl::CommandQueue queue_;
  cl::CommandQueue profiling_queue_;
  cl::CommandQueue claiming_queue_;
  std::vector<cl::Event>* profiled_ = nullptr;
  cl::Event last_marker_;
  std::vector<std::byte> unwritten_;  // what queued writes read, so it never moves
};

}  // namespace

void check(cl_int status, const char* doing) {
  check_as(is_out_of_memory(status) ? ErrorKind::out_of_memory : ErrorKind::internal, status,
           doing);
}

std::unique_ptr<Device> open_device(const cl::Device& device, const kernels::Target& target,
                                    const Limits& limits, KernelStore& store) {
  return std::make_unique<OpenClDevice>(device, target, limits, store);
}

}  // namespace gpud::core::opencl
