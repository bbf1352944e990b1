#pragma once

#include "client/library/session/tensor.hpp"

namespace gpud::core::client {

/// Owns a user's kernel on the daemon.
class Kernel {
 public:
  /// Waits for the device's compiler.
  Kernel(std::shared_ptr<Session> owner, const SourceFile& file, const std::string& entry);
  Kernel(const Kernel&) = delete;
  Kernel& operator=(const Kernel&) = delete;
  ~Kernel() { session->defer(ForgetKernel{id()}); }

  KernelId id() const { return defined.ticket; }

  std::shared_ptr<Session> session;
  DefinedKernel defined;
};

/// One run of a kernel. The inputs are the grid, and then the arguments.
struct KernelCall {
  /// Throws in the kernel's name unless it can run. Gives the threads of a group.
  Axes check() const;

  /// Checks it, and makes a command or, during a recording, a statement.
  void run() const;

  std::shared_ptr<const Kernel> kernel;
  KernelSetup setup;
  std::vector<Tensor> inputs;
};

}  // namespace gpud::core::client
