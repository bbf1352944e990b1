#include "client/library/session/kernel.hpp"

#include "client/library/session/tracer.hpp"

namespace gpud::core::client {
namespace {

Inputs inputs_of(const KernelCall& call) {
  Inputs refs;
  for (const Tensor& input : call.inputs) refs.push_back(input.ref());
  return refs;
}

/// Only a replay tells which of a recording's tensors share memory.
const void* memory_of(const Tensor& tensor) {
  return tensor.buffer ? static_cast<const void*>(tensor.buffer.get()) : &tensor;
}

}  // namespace

Kernel::Kernel(std::shared_ptr<Session> owner, const SourceFile& file, const std::string& entry)
    : session(std::move(owner)) {
  if (!session->route().asks_for_kernels) {
    fail(ErrorKind::denied,
         "the session did not ask for kernels when it opened; connect with kernels=True, or "
         "gpud_session_open_for_kernels");
  }
  check_source_file(file);
  check_entry_name(entry);
  const TicketId ticket = session->begin_define_kernel(file, entry, defined);
  try {
    Ticket(session, ticket).wait();
  } catch (const std::exception&) {
    session->defer(ForgetKernel{ticket});  // the daemon may yet compile it
    throw;
  }
}

Axes KernelCall::check() const {
  const KernelSignature& signature = kernel->defined.signature;
  try {
    for (const Tensor& input : inputs) {
      require_session(input, *kernel->session);
      if (!kernel->session->recording()) require_not_traced(input);
    }
    const Axes grid = check_kernel_run(signature, setup, inputs_of(*this));
    if (std::count(grid.begin(), grid.end(), 0) == 0)
      check_kernel_tensors(signature, inputs, memory_of);
    return group_for(signature, grid, setup.group);
  } catch (const Error& error) {
    fail(error.kind(), signature.name, ": ", error.what());
  }
}

void KernelCall::run() const {
  check();
  if (const auto recording = kernel->session->recording()) {
    recording->run(*this);
  } else {
    kernel->session->submit(RunKernel{setup, inputs_of(*this)});
  }
}

}  // namespace gpud::core::client
