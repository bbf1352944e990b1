#include "runner.hpp"

namespace gpud::ggml {
namespace {

constexpr size_t most_reservation_keys = 4096;

}  // namespace

bool is_out_of_memory(const Error& error) {
  return error.status() == GPUD_ERROR_OUT_OF_MEMORY;
}

Runner::Runner(Session session, Storage& storage)
    : session_(std::move(session)), storage_(storage), cache_(session_) {}

void Runner::run(const ggml_cgraph* graph, const std::vector<GraphNode>& nodes,
                 const Meanwhile& meanwhile) {
  forget_last();
  try {
    translation_of(nodes);
  } catch (const Error& error) {
    if (!is_out_of_memory(error) || nodes.size() == 1) throw;
    // A session's programs hold only so many ops, so a longer graph runs in parts.
    forget_all();
    const auto middle = nodes.begin() + static_cast<ptrdiff_t>(nodes.size() / 2);
    run(nullptr, {nodes.begin(), middle}, [] {});
    run(nullptr, {middle, nodes.end()}, meanwhile);
    return;
  }
  run_again(nodes, meanwhile);
  if (graph) snapshot_.take(*graph, nodes);
}

void Runner::run_again(const std::vector<GraphNode>& nodes, const Meanwhile& meanwhile) {
  try {
    start(translation_of(nodes), meanwhile);
  } catch (const Error& error) {
    if (!is_out_of_memory(error)) throw;
    forget_all();
    start(translation_of(nodes), meanwhile);
  }
}

void Runner::forget(const Tensor& memory) {
  forget_last();
  cache_.forget(memory);
}

void Runner::forget_all() {
  forget_last();
  cache_.clear();
  reserved_.clear();
}

const Runner::Translation& Runner::translation_of(const std::vector<GraphNode>& nodes) {
  if (last_) return *last_;
  const Program program(cache_, {}, [&](const auto&) { translate_graph(nodes, storage_); });
  return last_.emplace(Translation{program, program.reservation_key({})});
}

void Runner::start(const Translation& translation, const Meanwhile& meanwhile) {
  if (reserved_.count(translation.reservation_key) > 0) {
    translation.program.replay({});
    meanwhile();
    session_.flush();
    return;
  }
  const Ticket reservation = translation.program.reserve_and_replay({});
  meanwhile();
  reservation.wait();
  if (reserved_.size() == most_reservation_keys) reserved_.clear();
  reserved_.insert(translation.reservation_key);
}

void Runner::forget_last() {
  last_.reset();
  snapshot_.clear();
}

}  // namespace gpud::ggml
