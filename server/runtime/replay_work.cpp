#include "server/runtime/replay_work.hpp"

#include "base/overloaded.hpp"

namespace gpud::core::server {
namespace {

Operand require_tensor(const Argument& value) {
  if (value.scalar) fail(ErrorKind::invalid, "a scalar cannot be viewed or written to");
  return value.tensor();
}

Extents sizes_of(const ViewStatement& viewing, const std::vector<Argument>& values) {
  Extents sizes(viewing.change.values);
  for (const auto [place, statement] : viewing.open_sizes) {
    const std::optional<Literal>& scalar = values[statement].scalar;
    if (!viewing.change.is_size(place) || !scalar || scalar->category != Category::integer)
      fail(ErrorKind::invalid,
           "only an integer scalar can be given to a view, as an extent or a bound");
    sizes[place] = scalar->word;
  }
  return sizes;
}

Operand view_in(Graph& graph, const Operand& source, const ViewChange& change,
                const Extents& sizes) {
  static const Attributes none;
  if (const std::optional<Layout> view = change_view(source.view, change, sizes))
    return source.with(*view);
  return view_in(graph, graph.add_call(Op::copy, {source}, std::nullopt, none), change, sizes);
}

std::vector<Argument> values_of(const std::vector<StatementId>& statements,
                                const std::vector<Argument>& values) {
  std::vector<Argument> inputs;
  inputs.reserve(statements.size());
  for (const StatementId input : statements) inputs.push_back(values[input]);
  return inputs;
}

void run_in(Graph& graph, const UserKernel& kernel, std::vector<Argument> inputs) {
  try {
    graph.add_kernel_call(kernel, std::move(inputs));
  } catch (const Error& error) {
    fail(error.kind(), kernel.code->signature.name, ": ", error.what());
  }
}

Operand apply_in(Graph& graph, const ApplyStatement& apply, const std::vector<Argument>& values) {
  std::vector<Argument> inputs = values_of(apply.inputs, values);
  const std::string_view name = info(apply.op).name;
  try {
    const auto output =
        apply.output ? std::optional(require_tensor(values[*apply.output])) : std::nullopt;
    return graph.add_call(apply.op, std::move(inputs), output, apply.attributes);
  } catch (const Error& error) {
    fail(error.kind(), name, ": ", error.what());
  }
}

}  // namespace

ReplayWork::ReplayWork(const Program& program, const Replay& replay, uint64_t command,
                       Buffers& session_buffers, const UserKernels& kernels)
    : program_(program), replay_(replay), kernels_(kernels) {
  commands = {command};
  buffers = program.buffers;
  const auto number_of = [&](BufferId id) {
    if (const auto fixed = program.buffer_numbers.find(id); fixed != program.buffer_numbers.end())
      return fixed->second;
    const auto others = std::span(buffers).subspan(program.buffers.size());
    const size_t number = program.buffers.size() + (std::ranges::find(others, id) - others.begin());
    if (number == buffers.size()) buffers.push_back(id);
    return static_cast<uint32_t>(number);
  };
  for (const TensorRef& argument : replay.arguments)
    argument_buffers_.push_back(argument.scalar ? 0 : number_of(argument.buffer));

  key = {static_cast<int64_t>(replay.program), 1};
  for (const BufferId id : buffers)
    numbers.push_back(static_cast<int64_t>(session_buffers.at(id).size));
  for (size_t i = 0; const TensorRef& argument : replay.arguments)
    key.push_back(add_numbers(argument, argument_buffers_[i++]));
}

// It reads the numbers in the order that the constructor wrote them.
void ReplayWork::add_calls(Graph& graph) const {
  Worksheet& sheet = *graph.worksheet;
  for (size_t number = 0; number < buffers.size(); ++number) {
    const Term size = sheet.read();
    graph.add_given(number < program_.buffers.size() ? Term(size.pinned()) : size);
  }
  const auto checked = [&](StorageId buffer, const Layout& view) -> Argument {
    check_view(view, graph.storages[buffer].size);
    return Operand{buffer, view};
  };
  size_t arguments_read = 0;
  const auto next_argument = [&](const ArgumentStatement&) -> Argument {
    const TensorRef& given = replay_.arguments[arguments_read];
    const StorageId buffer = argument_buffers_[arguments_read++];
    const Term first = sheet.read();
    if (given.scalar) return Literal{category_of(*given.scalar), first};
    return checked(buffer, read_layout(given.view, first, [&] { return sheet.read(); }));
  };
  const auto fixed = [&](const TensorRef& given) -> Argument {
    if (given.scalar) return Literal::of(*given.scalar);
    return checked(program_.buffer_numbers.at(given.buffer), layout_of(given.view));
  };

  std::vector<Argument> values;  // by statement
  values.reserve(program_.statements.size());
  const auto view = [&](const ViewStatement& viewing) -> Argument {
    return view_in(graph, require_tensor(values[viewing.source]), viewing.change,
                   sizes_of(viewing, values));
  };
  const auto apply = [&](const ApplyStatement& op) -> Argument {
    return apply_in(graph, op, values);
  };
  const auto run = [&](const RunKernelStatement& kernel) -> Argument {
    run_in(graph, kernels_.at(kernel.setup), values_of(kernel.inputs, values));
    return values[kernel.inputs[0]];
  };
  for (const Statement& statement : program_.statements)
    values.push_back(std::visit(Overloaded{next_argument, fixed, view, apply, run}, statement));
}

}  // namespace gpud::core::server
