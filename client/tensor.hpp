#pragma once

#include "client/session.hpp"
#include "protocol/op_rules.hpp"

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

struct Tensor {
  std::shared_ptr<const Buffer> buffer;
  View view;  // has passed check_view

  Session& session() const { return *buffer->session; }
};

/// Owns a read or sync in flight, and abandons it when destroyed.
class Ticket {
 public:
  Ticket(std::shared_ptr<Session> session, TicketId id) : session_(std::move(session)), id_(id) {}
  Ticket(const Ticket&) = delete;
  Ticket& operator=(const Ticket&) = delete;
  ~Ticket() { session_->forget(id_); }

  bool poll() { return session_->poll(id_); }
  void wait() { session_->wait(id_); }

 private:
  std::shared_ptr<Session> session_;
  TicketId id_;
};

struct Call {
  Op op;
  std::vector<Tensor> inputs;
  Attributes attributes;
};

Tensor zeros(const std::shared_ptr<Session>& session, DType dtype, const Dims& shape);
void write(const Tensor& tensor, ConstBytes bytes);
Ticket begin_read(const Tensor& tensor, MutableBytes bytes);

/// Copies if no view has the shape.
Tensor reshaped(const Tensor& tensor, const Dims& shape);

/// These check the call with the daemon's own rules, and name the op in their errors.
Signature signature_of(const Call& call);
Tensor compute(const Call& call);
void compute_into(const Call& call, const Tensor& output);

}  // namespace gpud::core::client
