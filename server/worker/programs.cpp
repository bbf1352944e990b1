#include "server/worker/programs.hpp"

#include <set>
#include <utility>

#include "base/overloaded.hpp"

namespace gpud::core::server {
namespace {

void require_earlier(const Node& node, size_t position) {
  const auto require = [&](NodeId id) {
    if (id >= position)
      fail(ErrorKind::invalid, "node ", position, " names node ", id,
           ", which is not an earlier one");
  };
  if (const auto* view = std::get_if<ViewNode>(&node)) require(view->source);
  if (const auto* apply = std::get_if<ApplyNode>(&node)) {
    std::ranges::for_each(apply->inputs, require);
    if (apply->output) require(*apply->output);
  }
}

/// Works out each node's tensor, and the ops that compute them.
class Expansion {
 public:
  Expansion(const Replay& replay, const Buffers& buffers, const DeviceInfo& device)
      : replay_(replay), buffers_(buffers), device_(device) {}

  void add(const Node& node) {
    tensors_.push_back(std::visit(
        Overloaded{
            [&](const ArgumentNode&) { return checked(replay_.arguments.at(arguments_used_++)); },
            [&](const TensorRef& fixed) { return checked(fixed); },
            [&](const ViewNode& view) { return viewed(tensor(view.source), view.change); },
            [&](const ApplyNode& apply) { return applied(apply); }},
        node));
  }

  /// Each intermediate result lives from the op that makes it to the last that uses it.
  std::vector<Command> finish() {
    std::vector<Command> commands;
    std::vector<std::vector<BufferId>> dying(ops_.size());
    for (size_t i = 0; i < results_.size(); ++i)
      dying[results_[i].last_use].push_back(first_reserved_buffer + i);
    size_t made = 0;
    for (size_t i = 0; i < ops_.size(); ++i) {
      if (ops_[i].output.buffer == first_reserved_buffer + made) {
        commands.emplace_back(Allocate{ops_[i].output.buffer, results_[made++].size});
      }
      commands.emplace_back(std::move(ops_[i]));
      for (const BufferId buffer : dying[i]) commands.emplace_back(Release{buffer});
    }
    return commands;
  }

 private:
  struct Intermediate {
    uint64_t size;
    size_t last_use;
  };

  TensorRef checked(const TensorRef& given) const {
    if (!given.scalar) buffers_.check(given);
    return given;
  }

  const TensorRef& tensor(NodeId id) const {
    if (tensors_[id].scalar) fail(ErrorKind::invalid, "a scalar cannot be viewed or written to");
    return tensors_[id];
  }

  TensorRef viewed(const TensorRef& source, const ViewChange& change) {
    if (const std::optional<View> view = change_view(source.view, change))
      return {source.buffer, *view, {}};
    return viewed(add_op({Op::copy, {source}, {}, {}}, std::nullopt), change);
  }

  TensorRef applied(const ApplyNode& node) {
    Apply apply{node.op, {}, {}, node.attributes};
    for (const NodeId input : node.inputs) apply.inputs.push_back(tensors_[input]);
    const std::string_view name = info(node.op).name;
    try {
      return add_op(std::move(apply),
                    node.output ? std::optional(tensor(*node.output)) : std::nullopt);
    } catch (const Error& error) {
      fail(error.kind(), name, ": ", error.what());
    }
  }

  TensorRef add_op(Apply apply, const std::optional<TensorRef>& output) {
    const Signature signature = infer(apply.op, apply.inputs, apply.attributes, device_);
    if (output) {
      check_output(apply.op, signature, output->view);
      apply.output = *output;
    } else {
      apply.output = {first_reserved_buffer + results_.size(),
                      contiguous_view(signature.result_dtype, signature.result_shape),
                      {}};
      results_.push_back({byte_count(signature.result_dtype, signature.result_shape), 0});
    }
    for (const TensorRef& input : apply.inputs) note_use(input);
    note_use(apply.output);
    return ops_.emplace_back(std::move(apply)).output;
  }

  void note_use(const TensorRef& used) {
    if (used.scalar || used.buffer < first_reserved_buffer) return;
    results_.at(used.buffer - first_reserved_buffer).last_use = ops_.size();
  }

  const Replay& replay_;
  const Buffers& buffers_;
  const DeviceInfo& device_;
  size_t arguments_used_ = 0;
  std::vector<TensorRef> tensors_;  // by node
  std::vector<Intermediate> results_;
  std::vector<Apply> ops_;
};

}  // namespace

void Programs::define(const Define& definition) {
  if (!programs_.contains(definition.program)) require_room_for_nodes(programs_.size() + 1);
  Program& program = programs_[definition.program];
  const bool was_incomplete = std::exchange(program.is_incomplete, true);
  require_room_for_nodes(node_count_ + definition.nodes.size());
  for (const Node& node : definition.nodes) {
    require_earlier(node, program.nodes.size());
    program.nodes.push_back(node);
    if (const auto* fixed = std::get_if<TensorRef>(&node)) program.fixed.push_back(*fixed);
    ++node_count_;
  }
  program.is_incomplete = was_incomplete;
}

void Programs::forget(ProgramId id) {
  node_count_ -= find(id).nodes.size();
  programs_.erase(id);
}

size_t Programs::size_of(ProgramId id) const {
  return programs_.contains(id) ? find(id).nodes.size() : 0;
}

std::vector<Command> Programs::expand(const Replay& replay, const Buffers& buffers,
                                      const DeviceInfo& device) const {
  const Program& program = find(replay.program);
  if (program.is_incomplete)
    fail(ErrorKind::invalid, "the definition of program ", replay.program, " failed");
  const auto is_argument = [](const Node& node) {
    return std::holds_alternative<ArgumentNode>(node);
  };
  require_argument_count(std::ranges::count_if(program.nodes, is_argument),
                         replay.arguments.size());

  Expansion expansion(replay, buffers, device);
  for (const Node& node : program.nodes) expansion.add(node);
  return expansion.finish();
}

std::vector<TensorRef> Programs::outputs_of(const Replay& replay) const {
  if (!programs_.contains(replay.program)) return {};
  std::vector<const TensorRef*> origins;  // by node; null for what the program computes
  std::set<const TensorRef*> written;
  size_t argument = 0;
  for (const Node& node : find(replay.program).nodes) {
    const TensorRef* origin = std::get_if<TensorRef>(&node);
    if (std::holds_alternative<ArgumentNode>(node) && argument < replay.arguments.size())
      origin = &replay.arguments[argument++];
    if (const auto* view = std::get_if<ViewNode>(&node)) origin = origins[view->source];
    if (const auto* apply = std::get_if<ApplyNode>(&node); apply != nullptr && apply->output) {
      origin = origins[*apply->output];
      if (origin != nullptr && !origin->scalar) written.insert(origin);
    }
    origins.push_back(origin);
  }
  std::vector<TensorRef> outputs;
  outputs.reserve(written.size());
  for (const TensorRef* tensor : written) outputs.push_back(*tensor);
  return outputs;
}

const Programs::Program& Programs::find(ProgramId id) const {
  const auto found = programs_.find(id);
  if (found == programs_.end()) fail(ErrorKind::invalid, "unknown program ", id);
  return found->second;
}

}  // namespace gpud::core::server
