#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <string>

#include "kernels/tasks/user_code.hpp"

namespace gpud::core {

/// The compiling of one kernel. Any thread may do it while another uses the device, which must
/// outlive it.
class Compilation {
 public:
  /// Has another process give its argument to Device::rehearse(). False if none did.
  using Rehearse = std::function<bool(const std::string&)>;

  virtual ~Compilation() = default;

  /// Only the first call does the work. A failure is kept for Device::run() to throw. `rehearse`
  /// may be empty, and is called only for a driver that generates code at a kernel's first launch.
  virtual void run(const Rehearse& rehearse) = 0;

  virtual bool is_done() const = 0;

  /// What it took, once it is done.
  virtual double seconds() const = 0;
};

/// The compiling of a user's kernel.
class UserCompilation : public Compilation {
 public:
  /// Once it is done. Throws why there is none, with the compiler's log.
  virtual std::shared_ptr<const UserCode> code() const = 0;
};

/// See Device::without_compiling().
struct CompilationNeeded : std::exception {
  explicit CompilationNeeded(std::shared_ptr<Compilation> needed)
      : compilation(std::move(needed)) {}
  std::shared_ptr<Compilation> compilation;
};

}  // namespace gpud::core
