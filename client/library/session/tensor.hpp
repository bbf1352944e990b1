#pragma once

#include "client/library/session/assumptions.hpp"
#include "client/library/session/session.hpp"

namespace gpud::core::client {

/// Owns a buffer on the daemon.
struct Buffer {
  Buffer(std::shared_ptr<Session> owner, uint64_t bytes)
      : session(std::move(owner)), size(bytes), id(session->allocate(bytes)) {}
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { session->release(id); }

  std::shared_ptr<Session> session;
  uint64_t size;
  BufferId id;
};

/// The statement of a recording that a tensor stands for.
struct Trace {
  uint64_t recording;
  StatementId statement;
  std::shared_ptr<Example> example;
};

/// A view of a buffer, a scalar, or a recording's stand-in for either.
struct Tensor {
  std::shared_ptr<Session> session;
  View view;
  std::shared_ptr<const Buffer> buffer;
  std::optional<Number> scalar;
  std::optional<Trace> trace;

  TensorRef ref() const { return {buffer ? buffer->id : 0, view, scalar}; }

  /// The view, for a user who asks for these Example::Facts of it.
  const View& reveal(uint64_t facts) const {
    if (trace) trace->example->asked |= facts;
    return view;
  }
};

/// Owns a read or sync in flight, and abandons it when destroyed.
class Ticket {
 public:
  Ticket(std::shared_ptr<Session> session, TicketId id) : session_(std::move(session)), id_(id) {}
  Ticket(const Ticket&) = delete;
  Ticket& operator=(const Ticket&) = delete;
  ~Ticket() { session_->forget_ticket(id_); }

  const Session& session() const { return *session_; }
  bool poll() { return session_->poll(id_); }
  void wait() { session_->wait(id_); }

 private:
  std::shared_ptr<Session> session_;
  TicketId id_;
};

inline void synchronise(const std::shared_ptr<Session>& session) {
  Ticket(session, session->begin_sync()).wait();
}

inline uint64_t read_counter(const std::shared_ptr<Session>& session, Counter counter) {
  uint64_t value = 0;
  Ticket(session, session->begin_count(counter, value)).wait();
  return value;
}

void require_session(const Tensor& tensor, const Session& session);
void require_not_scalar(const Tensor& tensor);
void require_not_traced(const Tensor& tensor);

/// A new buffer, even during a recording.
Tensor allocate(const std::shared_ptr<Session>& session, DType dtype, const Dims& shape);

Tensor scalar(const std::shared_ptr<Session>& session, const Number& number);

}  // namespace gpud::core::client
