#include "client/library/session/recording.hpp"

namespace gpud::core::client {
namespace {

using Lock = std::lock_guard<std::mutex>;

std::atomic<uint64_t> recordings_begun{0};

void renumber(Node& node, NodeId shift) {
  if (auto* view = std::get_if<ViewNode>(&node)) view->source += shift;
  auto* apply = std::get_if<ApplyNode>(&node);
  if (!apply) return;
  for (NodeId& input : apply->inputs) input += shift;
  if (apply->output) *apply->output += shift;
}

/// Makes the program begin by giving each upload that it writes its first values again.
void restore_uploads_first(Recorded& recorded) {
  std::vector<Node> nodes;
  for (const auto& entry : recorded.uploads) {
    if (!entry.second.is_written) continue;
    const Tensor& upload = entry.second.tensor;
    const Tensor original = compute({Op::copy, {upload}, {}});
    recorded.captured.insert(original.buffer);
    const auto first = static_cast<NodeId>(nodes.size());
    nodes.insert(nodes.end(),
                 {original.ref(), upload.ref(), ApplyNode{Op::copy, {first}, first + 1, {}}});
  }
  for (Node& node : recorded.nodes) renumber(node, static_cast<NodeId>(nodes.size()));
  recorded.nodes.insert(recorded.nodes.begin(), nodes.begin(), nodes.end());
}

}  // namespace

void Recorded::require_no_written_upload_kept() const {
  constexpr long own_references = 2;  // in `uploads` and in `captured`
  for (const auto& entry : uploads) {
    const Tensor& upload = entry.second.tensor;
    if (!entry.second.is_written || upload.buffer.use_count() <= own_references) continue;
    fail(ErrorKind::invalid, "the recorded function uploads a tensor of ", upload.view.dtype,
         upload.view.shape,
         ", writes it and keeps it; make it before recording if it is to last between replays");
  }
}

Recording::Recording() : id_(++recordings_begun) {}

Tensor Recording::placeholder(const Tensor& example) {
  const Lock lock(mutex_);
  require_not_traced(example);
  const size_t argument = recorded_.parameters.size();
  if (argument == max_program_arguments) {
    fail(ErrorKind::invalid, "a program takes at most ", max_program_arguments, " arguments");
  }
  Trace trace = add(ArgumentNode{}, example.ref(), argument);
  recorded_.parameters.push_back({example.scalar.has_value(), false});
  return {example.session, example.view, nullptr, example.scalar, std::move(trace)};
}

Trace Recording::apply(const Call& call, const View& result) {
  const Lock lock(mutex_);
  return add(node_for(call, nullptr), {0, result, {}}, std::nullopt);
}

void Recording::apply_into(const Call& call, const Tensor& output) {
  const Lock lock(mutex_);
  add(node_for(call, &output));
  if (!output.trace) {
    const auto upload = recorded_.uploads.find(output.buffer->id);
    if (upload != recorded_.uploads.end()) upload->second.is_written = true;
  } else if (const std::optional<size_t> argument = output.trace->example->argument) {
    recorded_.parameters.at(*argument).is_written = true;
  }
}

Trace Recording::view(const Tensor& source, const ViewChange& change, const View& result) {
  const Lock lock(mutex_);
  return add(ViewNode{node_of(source), change}, {0, result, {}}, source.trace->example->argument);
}

void Recording::note_upload(const Tensor& tensor) {
  const Lock lock(mutex_);
  recorded_.uploads.emplace(tensor.buffer->id, Recorded::Upload{tensor, false});
}

void Recording::require_nothing_kept() {
  const Lock lock(mutex_);
  recorded_.require_no_written_upload_kept();
  for (const std::shared_ptr<Example>& example : recorded_.examples) {
    if (example.use_count() <= 1) continue;
    const View& view = example->tensor.view;
    fail(ErrorKind::invalid, "the recorded function keeps ",
         example->tensor.scalar ? "a number" : text("a tensor of ", view.dtype, view.shape),
         " after it returns, which no replay would do; write the value into an argument, or into a "
         "tensor that was made before recording");
  }
}

Recorded Recording::finish() {
  const Lock lock(mutex_);
  last_captures_.clear();
  return std::exchange(recorded_, {});
}

NodeId Recording::add(Node node) {
  require_room_for_nodes(recorded_.nodes.size() + 1);
  recorded_.examples.resize(recorded_.nodes.size() + 1);
  recorded_.nodes.push_back(std::move(node));
  return static_cast<NodeId>(recorded_.nodes.size() - 1);
}

Trace Recording::add(Node node, const TensorRef& example, std::optional<size_t> argument) {
  auto made = std::make_shared<Example>(example, argument);
  const NodeId id = add(std::move(node));
  recorded_.examples[id] = made;
  return {id_, id, std::move(made)};
}

ApplyNode Recording::node_for(const Call& call, const Tensor* output) {
  // Another thread's op may be part of the function or not, and only a placeholder tells which.
  const bool is_traced = (output && output->trace) ||
                         std::any_of(call.inputs.begin(), call.inputs.end(),
                                     [](const Tensor& input) { return input.trace.has_value(); });
  if (!is_traced && std::this_thread::get_id() != thread_) {
    fail(ErrorKind::invalid, info(call.op).name,
         ": another thread is recording a program on this session; wait for it, or give each "
         "thread a session");
  }
  ApplyNode node{call.op, {}, {}, call.attributes};
  for (const Tensor& input : call.inputs) node.inputs.push_back(node_of(input));
  if (output) node.output = node_of(*output);
  return node;
}

NodeId Recording::node_of(const Tensor& tensor) {
  if (tensor.trace && tensor.trace->recording == id_) return tensor.trace->node;
  require_not_traced(tensor);
  if (!tensor.buffer) return add(tensor.ref());
  const auto known = last_captures_.find(tensor.buffer->id);
  if (known != last_captures_.end() &&
      std::get<TensorRef>(recorded_.nodes.at(known->second)).view == tensor.view) {
    return known->second;
  }
  recorded_.captured.insert(tensor.buffer);
  const NodeId node = add(tensor.ref());
  return last_captures_[tensor.buffer->id] = node;
}

Program::Program(std::shared_ptr<Session> session, Recorded recorded)
    : session_(std::move(session)),
      parameters_(std::move(recorded.parameters)),
      assumptions_(recorded.nodes, recorded.examples) {
  recorded.require_no_written_upload_kept();
  restore_uploads_first(recorded);
  captured_ = std::move(recorded.captured);
  node_count_ = recorded.nodes.size();
  id_ = session_->define(recorded.nodes);
}

bool Program::writes(size_t argument) const {
  return argument < parameters_.size() && parameters_[argument].is_written;
}

void Program::replay(const std::vector<Tensor>& arguments) const {
  session_->fork_guard().require_own();
  if (session_->recording()) {
    fail(ErrorKind::invalid, "a program cannot be replayed while another is being recorded");
  }
  require_argument_count(parameters_.size(), arguments.size());
  Replay command{id_, {}};
  for (size_t i = 0; i < arguments.size(); ++i) {
    require_session(arguments[i], *session_);
    require_not_traced(arguments[i]);
    if (arguments[i].scalar.has_value() != parameters_[i].is_scalar) {
      fail(ErrorKind::invalid, "argument ", i + 1, " must be a ",
           parameters_[i].is_scalar ? "scalar" : "tensor", ", as its example was");
    }
    command.arguments.push_back(arguments[i].ref());
  }
  assumptions_.check(command.arguments, session_->device());
  session_->submit(std::move(command));
}

}  // namespace gpud::core::client
