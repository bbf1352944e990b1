#include "client/recording.hpp"

namespace gpud::core::client {
namespace {

std::atomic<uint64_t> recordings_begun{0};

}  // namespace

Recording::Recording() : id_(++recordings_begun) {}

Tensor Recording::placeholder(const Tensor& example) {
  const std::lock_guard<std::mutex> lock(mutex_);
  require_not_traced(example);
  if (recorded_.takes_scalar.size() == max_program_arguments) {
    fail(ErrorKind::invalid, "a program takes at most ", max_program_arguments, " arguments");
  }
  recorded_.takes_scalar.push_back(example.scalar.has_value());
  return {example.session, example.view, nullptr, example.scalar, add(ArgumentNode{})};
}

Trace Recording::apply(const Call& call, const Tensor* output) {
  const std::lock_guard<std::mutex> lock(mutex_);
  ApplyNode node{call.op, {}, {}, call.attributes};
  for (const Tensor& input : call.inputs) node.inputs.push_back(node_of(input));
  if (output) node.output = node_of(*output);
  return add(std::move(node));
}

Trace Recording::view(const Tensor& source, const ViewChange& change) {
  const std::lock_guard<std::mutex> lock(mutex_);
  return add(ViewNode{node_of(source), change});
}

Recorded Recording::finish() {
  const std::lock_guard<std::mutex> lock(mutex_);
  last_captures_.clear();
  return std::exchange(recorded_, {});
}

Trace Recording::add(Node node) {
  require_room_for_nodes(recorded_.nodes.size() + 1);
  recorded_.nodes.push_back(std::move(node));
  return {id_, static_cast<NodeId>(recorded_.nodes.size() - 1)};
}

NodeId Recording::node_of(const Tensor& tensor) {
  if (tensor.trace && tensor.trace->recording == id_) return tensor.trace->node;
  require_not_traced(tensor);
  if (!tensor.buffer) return add(tensor.ref()).node;
  const auto known = last_captures_.find(tensor.buffer->id);
  if (known != last_captures_.end() &&
      std::get<TensorRef>(recorded_.nodes.at(known->second)).view == tensor.view) {
    return known->second;
  }
  recorded_.captured.push_back(tensor.buffer);
  const NodeId node = add(tensor.ref()).node;
  return last_captures_[tensor.buffer->id] = node;
}

Program::Program(std::shared_ptr<Session> session, Recorded recorded)
    : session_(std::move(session)),
      takes_scalar_(std::move(recorded.takes_scalar)),
      captured_(std::move(recorded.captured)),
      node_count_(recorded.nodes.size()),
      id_(session_->define(recorded.nodes)) {}

void Program::replay(const std::vector<Tensor>& arguments) const {
  if (session_->recording()) {
    fail(ErrorKind::invalid, "a program cannot be replayed while another is being recorded");
  }
  require_argument_count(takes_scalar_.size(), arguments.size());
  Replay command{id_, {}};
  for (size_t i = 0; i < arguments.size(); ++i) {
    require_session(arguments[i], *session_);
    require_not_traced(arguments[i]);
    if (arguments[i].scalar.has_value() != takes_scalar_[i]) {
      fail(ErrorKind::invalid, "argument ", i + 1, " must be a ",
           takes_scalar_[i] ? "scalar" : "tensor", ", as its example was");
    }
    command.arguments.push_back(arguments[i].ref());
  }
  session_->submit(std::move(command));
}

}  // namespace gpud::core::client
