#pragma once

#include "client/library/session/tracer.hpp"

namespace gpud::core::client {

/// Owns a program on the daemon, and keeps alive the buffers that it names.
class Definition {
 public:
  Definition(std::shared_ptr<Session> session, const std::vector<Statement>& statements,
             BufferSet captured)
      : session_(std::move(session)),
        captured_(std::move(captured)),
        statement_count_(statements.size()),
        id_(session_->define(statements)) {}
  Definition(const Definition&) = delete;
  Definition& operator=(const Definition&) = delete;
  ~Definition() { session_->forget_program(id_, statement_count_); }

  ProgramId id() const { return id_; }
  bool captures(const std::shared_ptr<const Buffer>& buffer) const {
    return captured_.count(buffer) > 0;
  }

 private:
  std::shared_ptr<Session> session_;
  BufferSet captured_;
  size_t statement_count_;
  ProgramId id_;
};

/// How one recording calls a program of the daemon, which other recordings may share.
struct Binding {
  std::shared_ptr<const Definition> definition;

  /// For each of the definition's arguments: what the recording captured there, or nothing if it
  /// is an argument of the recording too.
  std::vector<std::optional<TensorRef>> arguments;
};

}  // namespace gpud::core::client
