#pragma once

#include <map>
#include <string>

#include "backends/interface/device.hpp"
#include "kernels/launch.hpp"
#include "protocol/device_info.hpp"

namespace gpud::core {

/// Limits with the nominal rates of a typical device of this kind.
Limits typical_limits(DeviceKind kind);

/// A device that runs the portable kernels. An API supplies only compiling and launching.
class KernelDevice : public Device {
 public:
  bool is_prepared(const Task& task) override;
  void run(const Task& task, std::span<Memory* const> memory) override;

 protected:
  class Kernel {
   public:
    virtual ~Kernel() = default;
  };

  explicit KernelDevice(const kernels::Target& target) : target_(target) {}

  virtual std::unique_ptr<Kernel> compile(const std::string& source,
                                          const kernels::Variant& variant) = 0;
  virtual void launch(Kernel& kernel, const kernels::Launch& launch,
                      std::span<Memory* const> memory) = 0;

  /// For a destructor whose API objects must outlive the kernels.
  void drop_kernels() { kernels_.clear(); }

 private:
  kernels::Target target_;
  std::map<kernels::Variant, std::unique_ptr<Kernel>> kernels_;
};

}  // namespace gpud::core
