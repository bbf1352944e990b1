#pragma once

#include <map>

#include "client/operations.hpp"

namespace gpud::core::client {

/// What a program consists of.
struct Recorded {
  std::vector<Node> nodes;
  std::vector<bool> takes_scalar;  // for each argument
  std::vector<std::shared_ptr<const Buffer>> captured;
};

/// Collects the nodes of a program. Any thread may call any method.
class Recording {
 public:
  Recording();

  /// The stand-in for the next argument.
  Tensor placeholder(const Tensor& example);

  /// These take what has been checked. `output` is null for a new tensor.
  Trace apply(const Call& call, const Tensor* output);
  Trace view(const Tensor& source, const ViewChange& change);

  Recorded finish();

 private:
  Trace add(Node node);
  NodeId node_of(const Tensor& tensor);

  uint64_t id_;
  std::mutex mutex_;
  Recorded recorded_;
  std::map<BufferId, NodeId> last_captures_;  // every replay checks each, so they are shared
};

/// Owns a program on the daemon, and keeps alive the buffers that it names.
class Program {
 public:
  Program(std::shared_ptr<Session> session, Recorded recorded);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program() { session_->forget_program(id_, node_count_); }

  void replay(const std::vector<Tensor>& arguments) const;

 private:
  std::shared_ptr<Session> session_;
  std::vector<bool> takes_scalar_;
  std::vector<std::shared_ptr<const Buffer>> captured_;
  size_t node_count_;
  ProgramId id_;
};

}  // namespace gpud::core::client
