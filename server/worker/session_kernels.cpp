// How a session takes a user's kernel. The compiling thread builds it, as it does gpud's own.

#include "protocol/wire/codec.hpp"
#include "server/worker/session.hpp"

namespace gpud::core::server {

void Session::begin_definition(const DefineKernel& definition) {
  if (!bench_.runs_user_kernels)
    fail(ErrorKind::denied, "the session did not ask for users' kernels when it opened");
  user_kernels_.require_room_for(definition.kernel);
  if (definition.name_size > definition.size ||
      definition.entry_size > definition.size - definition.name_size)
    fail(ErrorKind::invalid, "the names are longer than the payload");
  const std::string_view words(
      reinterpret_cast<const char*>(delivery_->frame.payload().data) + payload_used_,
      definition.size);
  const std::string entry(words.substr(definition.name_size, definition.entry_size));
  const SourceFile file{std::string(words.substr(0, definition.name_size)),
                        std::string(words.substr(definition.name_size + definition.entry_size))};
  check_source_file(file);
  check_entry_name(entry);
  bench_.activity.note("compiling a kernel", tenant_.label);
  compilation_ = bench_.device.user_compilation(file, entry);
}

Progress Session::complete_definition(const DefineKernel& definition) {
  KernelWait& wait = runtime_.launcher.kernel_wait;
  if (wait.must_wait_for(compilation_)) return Progress::blocked;
  wait.end();
  try {
    const std::shared_ptr<const UserCode> code = compilation_->code();
    mailbox_.reply(encode(DefinedKernel{definition.ticket, code->signature, code->log}));
    user_kernels_.add(definition.kernel, code);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::state_lost) throw;
    mailbox_.reply(encode(Result{definition.ticket, true, error}));  // which names the file
  }
  return Progress::done;
}

}  // namespace gpud::core::server
