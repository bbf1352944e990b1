#include "runner.hpp"

namespace gpud::ggml {
namespace {

constexpr size_t most_reservation_keys = 4096;

/// whisper.cpp takes turns among four graphs, and a model that is split has one for each part.
constexpr size_t most_recent_graphs = 8;

}  // namespace

bool is_out_of_memory(const Error& error) {
  return error.status() == GPUD_ERROR_OUT_OF_MEMORY;
}

Runner::Runner(Session session, Locator& locator)
    : session_(std::move(session)), locator_(locator), cache_(session_) {}

bool Runner::has_program_for(const ggml_cgraph& graph, const std::vector<GraphNode>& nodes) {
  for (auto known = recent_.begin(); known != recent_.end(); ++known) {
    const std::optional<Snapshot::Moved> moved = known->snapshot.compare(graph, nodes);
    if (!moved) continue;
    if (arguments_.outdates(nodes, known->captured, *moved)) {
      recent_.erase(known);
      return false;
    }
    recent_.splice(recent_.begin(), recent_, known);
    return true;
  }
  return false;
}

void Runner::run(const ggml_cgraph* graph, const std::vector<GraphNode>& nodes,
                 const Meanwhile& meanwhile) {
  try {
    translate(nodes);
  } catch (const Error& error) {
    if (!is_out_of_memory(error) || nodes.size() == 1) throw;
    // A session's programs hold only so many ops, so a longer graph runs in parts.
    const bool had_others = !recent_.empty();
    forget_all();
    if (had_others) return run(graph, nodes, meanwhile);
    const auto middle = nodes.begin() + static_cast<ptrdiff_t>(nodes.size() / 2);
    run(nullptr, {nodes.begin(), middle}, [] {});
    run(nullptr, {middle, nodes.end()}, meanwhile);
    return;
  }
  run_again(nodes, meanwhile);
  if (graph) {
    recent_.front().snapshot.take(*graph, nodes);
  } else {
    recent_.pop_front();
  }
}

void Runner::run_again(const std::vector<GraphNode>& nodes, const Meanwhile& meanwhile) {
  try {
    start(meanwhile);
  } catch (const Error& error) {
    if (!is_out_of_memory(error)) throw;
    forget_all();
    translate(nodes);
    start(meanwhile);
  }
}

void Runner::forget(const Tensor& memory) {
  recent_.clear();
  cache_.forget(memory);
}

void Runner::forget_all() {
  recent_.clear();
  cache_.clear();
  reserved_.clear();
}

void Runner::translate(const std::vector<GraphNode>& nodes) {
  if (recent_.size() == most_recent_graphs) recent_.pop_back();
  const Arguments::List arguments = arguments_.for_graph(nodes);
  Arguments::List captured;
  const Program program(cache_, views_of(arguments), [&](const std::vector<Tensor>& placeholders) {
    captured = translate_graph(nodes, locator_, arguments, placeholders);
  });
  recent_.push_front({program, arguments, {captured.begin(), captured.end()}, {}});
}

void Runner::start(const Meanwhile& meanwhile) {
  const Program& program = recent_.front().program;
  const std::vector<Tensor> arguments = views_of(recent_.front().arguments);
  const uint64_t key = program.reservation_key(arguments);
  if (reserved_.count(key) > 0) {
    program.replay(arguments);
    meanwhile();
    session_.flush();
    return;
  }
  const Ticket reservation = program.reserve_and_replay(arguments);
  meanwhile();
  reservation.wait();
  if (reserved_.size() == most_reservation_keys) reserved_.clear();
  reserved_.insert(key);
}

std::vector<Tensor> Runner::views_of(const Arguments::List& tensors) {
  std::vector<Tensor> views;
  views.reserve(tensors.size());
  for (const ggml_tensor* tensor : tensors) views.push_back(whole_view(locator_, tensor));
  return views;
}

}  // namespace gpud::ggml
