#pragma once

#include <atomic>
#include <climits>
#include <map>
#include <set>
#include <string>

#include "backends/common/device_classes.hpp"
#include "backends/interface/device.hpp"
#include "backends/interface/kernel_store.hpp"
#include "base/lru_cache.hpp"
#include "kernels/assembly/launch.hpp"
#include "protocol/ops/device_info.hpp"

namespace gpud::core {

/// The limits of the kernels, and the nominal rates of the class.
Limits typical_limits(const DeviceClass& device, const kernels::Target& target);

/// Copies what users may want to know of a target.
void describe_limits(const kernels::Target& target, DeviceInfo& info);

/// The most registers that the report of NVIDIA's assembler, in a log, gives any kernel; else 0.
uint32_t registers_in(const std::string& log);

/// A device that runs our kernels and its users'. An API supplies only compiling and launching.
class KernelDevice : public Device {
 public:
  static constexpr size_t max_cached_kernels = 1024;

  DeviceCounts counts() const override;
  std::vector<Candidate> candidates(Workload workload) const override;
  bool is_prepared(const Task& task) override;
  std::shared_ptr<Compilation> compilation_for(const Task& task) override;
  void run(const Task& task, std::span<Memory* const> memory) override;
  void without_compiling(const std::function<void()>& work) override;
  void rehearse(const std::string& request) override;
  std::string kernel_name(const Task& task) override;
  std::shared_ptr<UserCompilation> user_compilation(const SourceFile& file,
                                                    const std::string& entry) override;
  Build build(const SourceFile& file) override { return inspect(file, nullptr); }
  std::vector<Build> build_kernels(std::span<const Task> tasks) override;

  class Kernel {
   public:
    virtual ~Kernel() = default;

    /// What restore() takes. Empty if the driver gives none.
    virtual std::string image() const = 0;

    /// The largest group that the driver would launch it in. If it was built for a larger one, its
    /// tasks are planned again within this.
    int max_group_size = INT_MAX;
  };

  /// A prepared task, for a Sequence. The kernel lasts while anyone holds it, and after that until
  /// the work that was queued by then has ended.
  struct Dispatch {
    std::shared_ptr<Kernel> kernel;
    kernels::Launch launch;
    std::vector<Memory*> memory;
  };

  /// Nothing if the task is not prepared.
  std::optional<Dispatch> find_dispatch(const BoundTask& bound);
  Dispatch dispatch_of(const BoundTask& bound);

 protected:
  KernelDevice(const kernels::Target& target, KernelStore& store)
      : target_(target), store_(store) {}

  // Any thread may call these four, while another uses the device.
  virtual std::unique_ptr<Kernel> compile(const std::string& source,
                                          const kernels::Variant& variant) = 0;
  virtual std::unique_ptr<Kernel> restore(const std::string& image,
                                          const kernels::Variant& variant) = 0;
  virtual std::shared_ptr<UserCode> compile_user(const SourceFile& file,
                                                 const std::string& entry) = 0;
  virtual std::unique_ptr<Kernel> load_user(const kernels::Variant& variant) = 0;

  virtual void launch(Kernel& kernel, const kernels::Launch& launch,
                      std::span<Memory* const> memory) = 0;

  /// `variant` is null for a client's source.
  virtual Build inspect(const SourceFile& file, const kernels::Variant* variant) = 0;

  const kernels::Target& target() const { return target_; }

  /// A Kernel's max_group_size, from the two figures that a driver gives for a built kernel.
  int group_limit(const kernels::Variant& variant, uint64_t max_threads,
                  uint64_t local_memory_used) const;

  /// For a destructor whose API objects must outlive the kernels and their codebooks.
  void drop_kernels();

 private:
  class PendingKernel;

  /// A task's launch, and its kernel if that is ready.
  struct Choice {
    kernels::Launch launch;
    const std::shared_ptr<Kernel>* kernel;
  };

  Choice choose(const Task& task);

  /// The allocation of each of the launch's bindings.
  std::vector<Memory*> bound_memory(const kernels::Launch& launch,
                                    std::span<Memory* const> of_task);

  /// Starts nothing. Tasks that need one kernel share it.
  std::shared_ptr<PendingKernel> pending_for(const kernels::Launch& launch);

  /// Moves a kernel that is done to the cache, or throws why it could not be made. A failure
  /// lasts as long as anyone holds it.
  Kernel& adopt(PendingKernel& pending);

  /// Null if the store has none that the driver accepts.
  std::unique_ptr<Kernel> find_stored(const std::string& source, const kernels::Variant& variant);

  kernels::Target target_;
  KernelStore& store_;
  LruCache<kernels::Variant, std::shared_ptr<Kernel>> kernels_{max_cached_kernels};
  std::map<kernels::Variant, std::shared_ptr<PendingKernel>> pending_;
  std::set<std::shared_ptr<Kernel>> lent_;  // in a Dispatch, so maybe in use after it is evicted
  std::unique_ptr<Memory> codebooks_;       // once a kernel has needed them
  std::atomic<uint64_t> compilations_ = 0;
  bool may_compile_ = true;
};

}  // namespace gpud::core
