#include "server/graph/graph.hpp"

namespace gpud::core::server {
namespace {

std::string name_in(const Graph& graph, const Operand& operand) {
  const Storage& storage = graph.storages[operand.storage];
  if (storage.kind == Storage::Kind::given) return text("given", storage.number);
  if (storage.kind == Storage::Kind::table) return text("table", storage.number);
  return text(storage.kind == Storage::Kind::report ? "report" : "t", operand.storage);
}

std::string spelled(const Graph& graph, const Elementwise& work, size_t at,
                    const std::string& result) {
  const Step& step = work.steps[at];
  if (step.kind == Step::Kind::load) return name_in(graph, work.operands[step.slot]);
  if (step.kind == Step::Kind::count) return "index";
  if (step.kind == Step::Kind::constant) return "constant";
  if (step.kind == Step::Kind::result) return result;
  if (step.kind == Step::Kind::position) return "position";
  // A value that is stored is called by where it goes, from then on.
  std::string arguments;
  for (size_t i = 0; i < info(step.op).arity; ++i) {
    const auto stores_it = [&](const Step& other) {
      return other.kind == Step::Kind::store && other.arguments[0] == step.arguments.at(i);
    };
    const auto store = std::ranges::find_if(work.steps, stores_it);
    arguments += i > 0 ? ", " : "";
    arguments += store != work.steps.end() ? name_in(graph, work.operands[store->slot])
                                           : spelled(graph, work, step.arguments.at(i), result);
  }
  return text(info(step.op).name, '(', arguments, ')');
}

std::string spelled(const Graph& graph, const Node& node) {
  constexpr std::array kinds{"map",    "reduce",        "scan",         "rank",      "pick",
                             "tally",  "matmul",        "matvec",       "attention", "blend",
                             "decode", "block_product", "block_matmul", "window",    "kernel"};
  static_assert(kinds.size() == std::variant_size_v<decltype(node.kind)>);
  std::string inputs;
  for (const Operand& input : node.own_inputs())
    inputs += (inputs.empty() ? "" : ", ") + name_in(graph, input);
  if (!node.before.empty()) {
    inputs += inputs.empty() ? "" : ", ";
    inputs += spelled(graph, node.before, node.before.steps.size() - 1, "");
  }
  std::string line = text(kinds.at(node.kind.index()), node.shape);
  if (!inputs.empty()) line += " of " + inputs;
  const char* separator = ": ";
  for (const Step& step : node.after.steps) {
    if (step.kind != Step::Kind::store) continue;
    line += text(std::exchange(separator, "; "), name_in(graph, node.after.operands[step.slot]),
                 " = ", spelled(graph, node.after, step.arguments[0], "result"));
  }
  if (node.has_report())
    line += text("; ", name_in(graph, node.own.back()), " = ", name_in(graph, node.own[0]));
  for (const Node& sibling : node.siblings) line += "\n  with " + spelled(graph, sibling);
  return line;
}

}  // namespace

std::string describe(const Graph& graph) {
  std::string lines;
  for (const Node& node : graph.nodes) lines += spelled(graph, node) + '\n';
  return lines;
}

}  // namespace gpud::core::server
