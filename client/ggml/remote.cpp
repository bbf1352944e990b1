#include "remote.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace gpud::ggml {
namespace {

/// Asking the cache for less would cost about as much as sending it.
constexpr size_t least_cached_size = 512;

/// For the pieces in which the daemon decodes weights and computes attention.
constexpr uint64_t working_memory = 128 << 20;

gpud_status status_in(const std::exception& exception) {
  const auto* error = dynamic_cast<const Error*>(&exception);
  return error ? error->status() : GPUD_ERROR_INTERNAL;
}

bool ends_session(gpud_status status) {
  return status == GPUD_ERROR_STATE_LOST || status == GPUD_ERROR_TIMEOUT ||
         status == GPUD_ERROR_PROTOCOL || status == GPUD_ERROR_DENIED;
}

}  // namespace

Remote::Remote(Session session, std::vector<Session> pool)
    : session_(std::move(session)),
      pool_(std::move(pool)),
      label_(pool_.size() > 1 ? label_of(session_) : session_.device().id),
      device_(session_.device()),
      description_(device_.name + ", " + device_.id + " at " + Server::of(session_).address()),
      report_(session_),
      buffers_(session_),
      dry_runs_(session_),
      runner_(session_, buffers_),
      inputs_(session_),
      mirror_(buffers_),
      columns_(buffers_) {}

// Not through ggml's log, which programs silence.
void Remote::complain(const std::exception& exception) const {
  std::fprintf(stderr, "gpud: %s: %s\n", label_.c_str(), exception.what());
}

// The program's other threads are still running, so its destructors must not.
void Remote::exit_for(const std::exception& exception) const {
  complain(exception);
  std::fputs("gpud: ending the program, since ggml has no way to hear of this\n", stderr);
  for (std::FILE* stream : {stdout, stderr}) std::fflush(stream);
  for (const Session& session : pool_) session.close();
  std::_Exit(EXIT_FAILURE);
}

template <class Action>
void Remote::do_or_exit(const Action& action) {
  const std::lock_guard lock(mutex_);
  try {
    action();
  } catch (const std::exception& exception) {
    exit_for(exception);
  }
}

ggml_status Remote::status_of(const std::function<void()>& action) const {
  try {
    action();
    return GGML_STATUS_SUCCESS;
  } catch (const std::exception& exception) {
    const gpud_status status = status_in(exception);
    if (ends_session(status)) exit_for(exception);
    complain(exception);
    return status == GPUD_ERROR_OUT_OF_MEMORY ? GGML_STATUS_ALLOC_FAILED : GGML_STATUS_FAILED;
  }
}

// The daemon holds a graph's intermediates itself, and they take about as much as ggml's buffer for
// them. Programs ask before there is one, and then a share of the memory stands in for it. What is
// reserved already is not taken off this allowance, since the largest graph may be yet to come.
uint64_t Remote::free_memory() {
  uint64_t free = 0;
  uint64_t for_graphs = 0;
  do_or_exit([&] {
    free = session_.counter("free_memory");
    for_graphs = buffers_.size_for_graphs();
  });
  const uint64_t needed = std::max(for_graphs, free / 16) + std::min(working_memory, free / 2);
  return free - std::min(free, needed);
}

bool Remote::can_translate(const ggml_tensor* node) {
  const std::lock_guard lock(mutex_);
  return dry_runs_.pass(node);
}

bool Remote::attach(ggml_backend_buffer* buffer) {
  const std::lock_guard lock(mutex_);
  do_or_exit([&] { wait_for_work(); });
  const ggml_status status = status_of([&] {
    try {
      buffers_.add(buffer);
    } catch (const Error& error) {
      if (!is_out_of_memory(error)) throw;
      runner_.forget_all();
      buffers_.add(buffer);
    }
  });
  return status == GGML_STATUS_SUCCESS;
}

void Remote::detach(ggml_backend_buffer* buffer) {
  const std::lock_guard lock(mutex_);
  if (!buffers_.has(buffer)) return;
  const Tensor& memory = buffers_.at(buffer).bytes;
  forget_copies();
  casts_.clear();
  weights_.forget(&memory);
  runner_.forget(memory);
  buffers_.remove(buffer);
  gpud_flush(session_.get());  // a program that is only tidying up has no need of the daemon
}

void Remote::clear(ggml_backend_buffer* buffer, uint8_t value) {
  do_or_exit([&] {
    Memory& memory = buffers_.at(buffer);
    fill_bytes(memory.bytes, value);
    memory.is_in_use = true;  // a KV cache starts so, and weights do not
  });
}

void Remote::fill(const ggml_tensor* tensor, uint8_t value, size_t offset, size_t size) {
  do_or_exit([&] { fill_bytes(buffers_.bytes_of(tensor, offset, size), value); });
}

void Remote::set(const ggml_tensor* tensor, const void* data, size_t offset, size_t size) {
  do_or_exit([&] {
    const Tensor bytes = buffers_.bytes_of(tensor, offset, size);
    if (pool_.size() > 1) casts_.note_write(tensor, data, size);
    if (is_weight(tensor, size)) {
      forget_copies();
      weights_.write(buffers_.at(buffer_of(tensor)).bytes, bytes, data);
      return;
    }
    begin_writing();
    if (is_for_graphs(tensor)) {
      inputs_.write(bytes, data);
    } else {
      bytes.write(data, size);
    }
  });
}

void Remote::get(const ggml_tensor* tensor, void* data, size_t offset, size_t size) {
  do_or_exit([&] {
    if (casts_.read(tensor, data, size)) return;
    weights_.flush();
    if (is_for_graphs(tensor) || !columns_.read(tensor, data, offset, size))
      mirror_.read(tensor, data, offset, size);
    is_computing_ = false;  // the device runs work in order
  });
}

void Remote::get_later(ggml_backend* backend, const ggml_tensor* tensor, void* data, size_t offset,
                       size_t size) {
  do_or_exit([&] {
    weights_.flush();
    std::vector<char> bytes(size);
    Ticket ticket = buffers_.bytes_of(tensor, offset, size).read_begin(bytes.data(), size);
    reads_[backend].push_back({data, std::move(bytes), std::move(ticket)});
    covering_reader_ = backend;
  });
}

void Remote::forget_reads(ggml_backend* backend) {
  const std::lock_guard lock(mutex_);
  reads_.erase(backend);
}

bool Remote::copy(const ggml_tensor* from, const ggml_tensor* to) {
  const std::lock_guard lock(mutex_);
  if (!buffers_.has(buffer_of(from)) || !buffers_.has(buffer_of(to))) return false;
  do_or_exit([&] {
    begin_writing();
    casts_.clear();
    const size_t size = api().span(from);
    apply_into(buffers_.bytes_of(to, 0, size), "copy", {buffers_.bytes_of(from, 0, size)});
  });
  return true;
}

template <class Run>
void Remote::compute_with(const std::vector<GraphNode>& nodes, const Run& run) {
  do_or_exit([&] { begin_writing(); });
  if (pool_.size() > 1) casts_.note_graph(nodes);
  is_computing_ = true;
  covering_reader_ = std::nullopt;
  const bool wants_result = mirror_.expects_result_of(nodes);
  const auto fetch_result = [&] {
    try {
      if (wants_result) mirror_.fetch(nodes.back().tensor);
      is_computing_ = !wants_result;
    } catch (const Error&) {
      is_computing_ = true;  // the program's own read will meet the error
    }
  };
  try {
    run(fetch_result);
  } catch (...) {
    mirror_.clear();
    casts_.clear();
    throw;
  }
}

void Remote::compute(const ggml_cgraph* graph, const std::vector<GraphNode>& nodes) {
  const auto is_work = [](const GraphNode& node) { return !is_idle(node.tensor); };
  if (std::none_of(nodes.begin(), nodes.end(), is_work)) return;
  const std::lock_guard lock(mutex_);
  compute_with(nodes, [&](const auto& meanwhile) { runner_.run(graph, nodes, meanwhile); });
}

bool Remote::compute_if_unchanged(const ggml_cgraph& graph, const std::vector<GraphNode>& nodes) {
  const std::lock_guard lock(mutex_);
  if (!runner_.has_program_for(graph, nodes)) return false;
  compute_with(nodes, [&](const auto& meanwhile) { runner_.run_again(nodes, meanwhile); });
  return true;
}

void Remote::synchronize(ggml_backend* backend) {
  do_or_exit([&] {
    const std::list<Read> reads = std::exchange(reads_[backend], {});
    if (!reads.empty() && covering_reader_ == backend) is_computing_ = false;
    wait_for_work();
    for (const Read& read : reads) {
      read.ticket.wait();
      std::memcpy(read.data, read.bytes.data(), read.bytes.size());
    }
  });
}

void Remote::close() {
  const std::lock_guard lock(mutex_);
  is_computing_ = false;
  reads_.clear();
  report_.print(pool_.size() > 1 ? label_ : "");
  session_.close();
}

// whisper.cpp marks its weights only after loading them. So whatever is set whole before its buffer
// has been used counts too, unless it is marked as an input.
bool Remote::is_weight(const ggml_tensor* tensor, size_t size) {
  ggml_backend_buffer* buffer = buffer_of(tensor);
  if (size < least_cached_size || is_for_graphs(tensor)) return false;
  return api().usage(buffer) == GGML_BACKEND_BUFFER_USAGE_WEIGHTS ||
         (size == api().span(tensor) && (tensor->flags & GGML_TENSOR_FLAG_INPUT) == 0 &&
          !buffers_.at(buffer).is_in_use);
}

void Remote::forget_copies() {
  mirror_.clear();
  columns_.clear();
}

void Remote::begin_writing() {
  forget_copies();
  weights_.flush();
}

void Remote::fill_bytes(const Tensor& bytes, uint8_t value) {
  casts_.clear();
  begin_writing();
  apply_into(bytes, "astype", {session_.scalar(value)}, {{"dtype", DType::u8}});
}

void Remote::wait_for_work() {
  if (std::exchange(is_computing_, false)) session_.sync();
}

}  // namespace gpud::ggml
