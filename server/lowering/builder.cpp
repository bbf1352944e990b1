#include "server/lowering/builder.hpp"

#include "kernels/tasks/axes.hpp"
#include "server/graph/reach.hpp"

namespace gpud::core::server {
namespace {

// They bound the host's time and memory for one plan.
constexpr size_t max_nodes = size_t{1} << 18;
constexpr uint64_t max_table_bytes = 64 * mebibyte;

}  // namespace

Builder::Builder(Graph& graph, const Limits& limits, const Undecided& undecided)
    : graph_(graph), limits_(limits), undecided_(undecided) {
  for (const Call& call : graph.calls) ++calls_by_op_[call.op];
}

const Candidate& Builder::kernel_for(Workload workload) const {
  static const Candidate usual;
  if (limits_.portable_dtypes.contains(workload.dtype)) return usual;
  if (undecided_.contains(workload)) throw KernelUndecided{workload};
  const auto found = limits_.tuning.find(workload);
  return found != limits_.tuning.end() ? found->second : usual;
}

Operand Builder::temporary(const Layout& dense) {
  Operand operand = graph_.add_temporary(dense);
  graph_.storages[operand.storage].is_piece = is_in_piece_;
  return operand;
}

Operand Builder::aligned_temporary(DType dtype, const Extents& shape) {
  constexpr int64_t cache_line = 64;
  const Term padded = round_up(shape.back(), cache_line / size_of(dtype));
  return temporary(dtype, shape.with_last({padded})).part(shape.size() - 1, 0, shape.back());
}

void Builder::assign(const Operand& output, const Expression& value) {
  if (output.view.empty()) return;
  if (is_quantized(output.dtype())) {
    const size_t last = output.rank();
    assign(output.as_units(last), value.operand()->broadcast(output.shape()).as_units(last));
    return;
  }
  const Expression converted = value.to(output.dtype());
  Node node = map_of({{output, converted}});
  if (!fits_a_kernel(node, limits_)) node = map_of({{output, fitted(converted, output.shape())}});
  for (const Step& step : node.after.steps) {
    if (step.kind != Step::Kind::load) continue;
    Operand& input = node.after.operands[step.slot];
    if (input.storage == output.storage && !input.coincides_with(output) && input.overlaps(output))
      input = copy_of(input, input.dtype());
  }
  add(std::move(node));
}

void Builder::assign_together(const std::vector<std::pair<Operand, Expression>>& assignments) {
  if (assignments[0].first.view.empty()) return;
  if (Node node = map_of(assignments); fits_a_kernel(node, limits_)) {
    add(std::move(node));
    return;
  }
  for (const auto& [output, value] : assignments) assign(output, value);
}

Operand Builder::store(const Expression& value) {
  Operand result = temporary(value.dtype(), value.shape());
  assign(result, value);
  return result;
}

Operand Builder::copy_of(const Operand& input, DType dtype) {
  const Layout distinct = without_repeats(input.view);
  const Operand copy = temporary(dense_view_like(distinct, dtype));
  assign(copy, input.with(distinct));
  return copy.broadcast(input.shape());
}

Operand Builder::copy_of_matrices(const Operand& input, DType dtype, bool aligns) {
  const Operand distinct = input.with(without_repeated_matrices(input.view));
  const Operand copy =
      aligns ? aligned_temporary(dtype, distinct.shape()) : temporary(dtype, distinct.shape());
  assign(copy, distinct);
  return copy.broadcast(input.shape());
}

Operand Builder::reshaped(const Operand& input, const Extents& shape) {
  const std::optional<Layout> view = reshape(input.view, shape);
  return view ? input.with(*view) : reshaped(store(input), shape);
}

Operand Builder::table(DType dtype, int64_t length, Words recipe,
                       const std::function<Number(int64_t)>& entry) {
  recipe.insert(recipe.end(), {static_cast<int64_t>(graph_.calls[call_].op),
                               static_cast<int64_t>(dtype), length});
  const auto [known, is_new] = tables_.try_emplace(std::move(recipe));
  if (is_new) {
    const int64_t size = size_of(dtype);
    table_bytes_ += length * size;
    if (table_bytes_ > max_table_bytes) {
      fail(ErrorKind::out_of_memory, "a program's resizes and rotary embeddings may have at most ",
           max_table_bytes / mebibyte, " MiB of tables; split it");
    }
    known->second = graph_.add(
        {Storage::Kind::table, length * size, static_cast<uint32_t>(graph_.tables.size())});
    std::vector<std::byte>& bytes = graph_.tables.emplace_back(length * size);
    for (int64_t i = 0; i < length; ++i) {
      const uint64_t bits = bits_of(entry(i), dtype);
      std::memcpy(&bytes[i * size], &bits, size);
    }
  }
  return {known->second, contiguous_view<Term>(dtype, {length})};
}

Operand Builder::report(DType dtype, const Extents& shape, Term extent) {
  const Operand room{graph_.add({Storage::Kind::report, byte_count(dtype, shape)}),
                     contiguous_view(dtype, shape)};
  graph_.calls[call_].check = {room, extent};
  return room;
}

int64_t Builder::most_pieces() const {
  return std::max<int64_t>(4096 / calls_by_op_.at(graph_.calls[call_].op), 64);
}

void Builder::for_pieces(int64_t count, const std::function<void(int64_t)>& lower) {
  const bool was_in_piece = std::exchange(is_in_piece_, is_in_piece_ || count > 1);
  for (int64_t piece = 0; piece < count; ++piece) lower(piece);
  is_in_piece_ = was_in_piece;
}

void Builder::add(Node node) {
  if (graph_.nodes.size() == max_nodes) {
    fail(ErrorKind::out_of_memory, "an op or a program may take at most ", max_nodes,
         " steps on the device; split it");
  }
  node.shape = (node.is<UserKernel>() ? node.own : node.after.operands).back().shape();
  node.calls = {call_};
  graph_.nodes.push_back(std::move(node));
}

Node Builder::map_of(const std::vector<std::pair<Operand, Expression>>& assignments) {
  Node node{Map{}, assignments[0].first.shape()};
  Expression::Written written;
  for (const auto& [output, value] : assignments)
    node.after.store(output, value.to(output.dtype()).write(node.after, output.shape(), written));
  return node;
}

Expression Builder::fitted(const Expression& value, const Extents& shape) {
  if (fits(value, shape)) return value;
  std::vector<Expression> arguments = value.arguments();
  // `before` is a copy, since it may be one of the elements that are replaced.
  const auto replace = [&](Expression before, const Expression& after) {
    std::ranges::replace(arguments, before, after);
  };
  const auto steps_of = [](const Expression& part) {
    return map_of({{{0, contiguous_view(part.dtype(), part.shape())}, part}}).after.steps.size();
  };
  for (const Expression& argument : arguments) replace(argument, fitted(argument, shape));
  while (!fits(value.with_arguments(arguments), shape)) {
    const Expression largest = std::ranges::max(arguments, {}, steps_of);
    replace(largest, store(largest));
  }
  return value.with_arguments(std::move(arguments));
}

bool Builder::fits(const Expression& value, const Extents& shape) const {
  const Operand anywhere{0, contiguous_view(value.dtype(), shape)};
  return fits_a_kernel(map_of({{anywhere, value}}), limits_);
}

}  // namespace gpud::core::server
