#pragma once

// What every function of the C interface needs: the handles, and checks at the border.

#include <gpud/gpud.h>

#include "client/library/session/operations.hpp"

struct gpud_server {
  std::shared_ptr<gpud::core::client::Server> server;
};

struct gpud_session {
  std::shared_ptr<gpud::core::client::Session> session;
  gpud_device_info device;
  std::shared_ptr<gpud::core::client::Tracer> recording;  // the last that this handle began
};

struct gpud_tensor {
  gpud::core::client::Tensor tensor;
};

struct gpud_ticket {
  gpud::core::client::Ticket ticket;
};

namespace gpud::core::client {

/// Keeps the message for gpud_last_error.
gpud_status report(const std::exception& exception) noexcept;

/// No exception leaves the library.
template <class Body>
gpud_status guard(const Body& body) noexcept {
  try {
    body();
    return GPUD_OK;
  } catch (const std::exception& exception) {
    return report(exception);
  }
}

template <class T>
T* required(T* pointer, const char* name) {
  if (!pointer) fail(ErrorKind::invalid, "the argument '", name, "' is null");
  return pointer;
}

/// An array may be null only if it is empty.
template <class T>
T* required(T* array, size_t count, const char* name) {
  return count == 0 ? array : required(array, name);
}

/// Sets `*result` to a new handle holding what `make` returns, or to null.
template <class Handle, class Make>
gpud_status create(Handle** result, const Make& make) {
  return guard([&] {
    *required(result, "result") = nullptr;
    *result = new Handle{make()};
  });
}

inline const Tensor& unwrap(const gpud_tensor* tensor) {
  required(tensor, "tensor")->tensor.session->fork_guard().require_own();
  return tensor->tensor;
}

inline const std::shared_ptr<Session>& unwrap(const gpud_session* session) {
  required(session, "session")->session->fork_guard().require_own();
  return session->session;
}

/// Frees a handle, unless it came through a fork. Another thread may then have been changing its
/// session, or have held one of its locks, so the child leaves all of it alone.
template <class Handle>
void destroy(Handle* handle, const Session& session) {
  if (!session.fork_guard().is_inherited()) delete handle;
}

inline std::vector<Tensor> unwrap(const gpud_tensor* const* handles, size_t count,
                                  const char* name) {
  std::vector<Tensor> tensors;
  tensors.reserve(std::min(count, max_op_inputs));
  for (size_t i = 0; i < count; ++i) tensors.push_back(unwrap(required(handles, name)[i]));
  return tensors;
}

/// These throw for what is not one of the daemon's ops.
Op op_named(const char* name);
Call call_from(const gpud_call* given);

/// One byte too many is enough for the refusal.
inline SourceFile source_file_of(const char* file_name, const char* source, size_t size) {
  const char* start = required(source, size, "source");
  return {required(file_name, "file_name"), {start, start + std::min(size, max_source_size + 1)}};
}

inline Dims dims_of(const int64_t* values, size_t count, const char* name) {
  return Dims::from(required(values, count, name), count);
}

}  // namespace gpud::core::client
